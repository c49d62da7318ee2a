/* The hooks' share of the live state, and the entry points for the server's loop. */
#pragma once

#include "server/outbox.h"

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

struct hooks {
    unsigned events;    /* that some hook waits for */
    int64_t generation; /* of what a worker has to know */

    /* pool.c */
    struct worker *workers; /* the one that was idle last comes first */
    struct lane *lanes;
    int64_t no_start_until_ms;
    struct peer desk; /* stands for whichever worker will answer a request's question */

    VEC(struct hook_clock) clocks; /* notices.c */
    struct writer for_agents;      /* nodes.c: the `hooks` frame */
};

void hooks_worker_came(struct server *server, struct peer *peer);
void hooks_worker_left(struct server *server, struct peer *peer);

/* Takes the message. */
void hooks_worker_said(struct server *server, struct peer *peer, struct message *message);

/* Hands tasks to workers. Gives the time at which to call it again at the latest, or 0. */
int64_t hooks_collect(struct server *server, struct effects *effects);

/* Whether some request is waiting for hooks. */
bool hooks_keep_requests(const struct server *server);
void hooks_free(struct server *server);
