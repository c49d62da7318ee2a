/* The real scheduler core, with the simulator in the server's place. */
#pragma once

#include "common/proto/scheduler.h"
#include "sched/simulate/site.h"

struct core {
    struct sched *sched;
    struct writer out; /* frames for the scheduler, which core_sync delivers */
    struct writer in;
    struct bytes unread; /* of `in` */
};

/* Tells a new scheduler of the site, all idle. */
void core_start(struct core *core, const struct site *site);
void core_stop(struct core *core);

/* Ends a batch of changes, and has the scheduler act on it. Gives the time at which it wants the
 * next, or 0. */
int64_t core_sync(struct core *core, int64_t now);

/* The next message since core_sync, which the caller frees, or NULL. */
struct message *core_receive(struct core *core);
