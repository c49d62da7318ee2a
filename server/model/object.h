/* What qmgr manages: settings, queues, nodes, resources and hooks. */
#pragma once

#include "common/pbs/limiter.h"
#include "server/model/job.h"

/* The server's and the scheduler's settings each have one object, of this name. */
#define SINGLE_NAME "default"

struct object {
    enum object_kind kind;
    const char *name;
    props attributes;         /* those that were set; a group's are named GROUP.RESOURCE */
    struct limiters limiters; /* of the server or a queue; kept by server/limits/limits.c */
    UT_hash_handle hh;
};

struct queue {
    struct object object;
    int64_t counts[JOB_STATE_COUNT];
    int64_t active_subjobs; /* these two are kept by server/model/queue_books.h */
    VEC(int64_t) assigned;
};

enum hook_event {
    HOOK_QUEUEJOB = 1 << 0,
    HOOK_POSTQUEUEJOB = 1 << 1,
    HOOK_MODIFYJOB = 1 << 2,
    HOOK_MOVEJOB = 1 << 3,
    HOOK_RUNJOB = 1 << 4,
    HOOK_JOBOBIT = 1 << 5,
    HOOK_PERIODIC = 1 << 6,
    HOOK_EXECJOB_BEGIN = 1 << 7,
    HOOK_EXECJOB_PROLOGUE = 1 << 8,
    HOOK_EXECJOB_LAUNCH = 1 << 9,
    HOOK_EXECJOB_EPILOGUE = 1 << 10,
    HOOK_EXECJOB_END = 1 << 11,
    HOOK_EXECHOST_STARTUP = 1 << 12,
    HOOK_EXECHOST_PERIODIC = 1 << 13,

    HOOKS_OF_SERVER = HOOK_EXECJOB_BEGIN - 1,
    HOOKS_OF_RUNS = HOOK_EXECHOST_STARTUP - HOOK_EXECJOB_BEGIN,
    HOOKS_OF_NODES = HOOKS_OF_RUNS | HOOK_EXECHOST_STARTUP | HOOK_EXECHOST_PERIODIC,
};

/* A resource's name ignores letter case. */
struct object *object_find(const struct server *server, enum object_kind kind, const char *name);

/* What was set, or else the attribute's fallback, or NULL. */
const char *object_value(const struct object *object, const char *name);
const props *server_settings(const struct server *server);
const char *server_setting(const struct server *server, const char *name);

/* A setting that is a duration, or 0 if it is unset. */
int64_t server_seconds(const struct server *server, const char *name);

/* For a canonical boolean, which may be NULL. */
bool is_true(const char *value);

struct queue *queue_find(const struct server *server, const char *name);
bool queue_routes(const struct queue *queue);

/* False if there is no such queue. */
bool queue_is_preemptible(const struct server *server, const char *name);

/* GROUP.RESOURCE of the queue, or else of the server. */
const char *queue_limit(const struct server *server, const struct queue *queue, const char *group,
                        const char *resource);

/* A list with the given items added or taken out. The caller frees it. */
char *list_edit(const char *old, const char *given, bool adding);

#define each_object(item, server, kind)                                                            \
    for (struct object * (item) = (server)->config.objects[kind]; (item); (item) = (item)->hh.next)
