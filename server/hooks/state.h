/* The hooks' share of the live state. */
#pragma once

#include "server/store/outbox.h"

struct hooks {
    int64_t generation; /* of what a worker has to know */

    /* pool.c */
    struct worker *workers; /* the one that was idle last comes first */
    struct lane *lanes;
    int64_t no_start_until_ms;
    struct peer any_worker; /* stands for whichever worker will answer a request's call */

    VEC(struct hook_clock) clocks; /* notices.c */
    struct writer for_agents;      /* nodes.c: the `hooks` frame */
};
