/* Limits on users, groups and projects, and the consumables of the server and the queues. What is
 * queued is counted as each job changes, from when some limit first looks at it. */
#pragma once

#include "common/pbs/start_limits.h"
#include "server/model/event.h"
#include "server/model/vnode.h"

struct limits {
    bool counts_queued;
    props preemptible;        /* the names of such queues */
    struct limiters ordinary; /* while there are any: the server's, without their runs */
};

/* A level is the server or a queue. This is the name of the server's, which no queue can have. */
#define WHOLE_SERVER ""

/* NULL if there is no such queue. */
const struct limiters *limiters_of(const struct server *server, const char *level);

/* Those that a run in the queue counts against. */
struct start_limits limits_on_starts(const struct server *server, const char *queue);

/* Those that a job in the queue waits for. An ordinary one gets back what scavengers have of the
 * server's, so their runs are left out. */
struct start_limits limits_awaited(const struct server *server, const char *queue);

/* Reads every limit anew, and counts everything again. */
void limits_rebuild(struct server *server);

/* Counts a run in, or out. EVENT_RUN_BOOKED does that, unless it is suspended. */
void limits_count_run(struct server *server, const struct run *run, int sign);

void limits_free(struct server *server);

struct limit_claim limits_claim(const struct job *job, const props *resources);

/* Whether the queued limits let the job have a member of this shape. A set counts as its members'
 * maximum, so it passes if each member does. Asking for no more than before always passes. */
bool limits_admit(struct server *server, const struct job *job, struct shape *shape,
                  struct limit_breach *breach);

/* The run limit or pool that would forbid it even alone, or NULL. The caller frees it. */
char *limit_against(struct server *server, const struct job *job, struct shape *shape);

/* Fills `err` as qsub prints it, and gives false. */
bool limits_refuse(const struct limit_breach *breach, struct error *err);

/* Whether the limits of `kind` that the job waits for leave room for one more such run. */
bool limits_have_room(const struct server *server, enum limit_kind kind, const struct job *job,
                      const struct shape *shape, struct limit_breach *breach);

/* Whether the run limits and the pools both leave room for one more run of `shape`. */
bool limits_allow_run(const struct server *server, const struct job *job,
                      const struct shape *shape);

/* Whether they and resources_max allow what an exclusive run on these vnodes is charged. True for
 * one that shares them. */
bool limits_allow_whole_nodes(struct server *server, const struct job *job, struct shape *shape,
                              struct vnode *const *vnodes);

void limits_on_event(struct server *server, const struct event *event);
