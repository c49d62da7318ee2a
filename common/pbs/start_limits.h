/* The limits that a start counts against. The scheduler keeps to them, and the server checks each
 * start by them. Each has its own limiters. */
#pragma once

#include "common/pbs/limiter.h"

/* Those of the run's queue, of that queue's home, and of the server. Only the queue of a user's
 * reservation has a home. Any may be NULL. */
struct start_limits {
    const struct limiters *levels[3];
};

/* Counts a run in, or out if `sign` is negative. */
void start_limits_add(const struct start_limits *limits, const struct limit_claim *claim, int sign);

/* Whether the limits of `kind`, LIMIT_RUN or LIMIT_POOL, leave room for one more run. `holds` may
 * be NULL. A reservation excuses its jobs from no pool: another job may have overstayed into it. */
bool start_limits_admit(const struct start_limits *limits, enum limit_kind kind,
                        const struct limit_claim *claim, const limit_holds *holds,
                        struct limit_breach *breach);

/* Whether a reservation's hold counts against a run of `user` that starts `now`, outside any
 * reservation. One that has not begun counts only against its owner's runs that would reach it. */
bool limit_hold_counts(const struct limit_hold *hold, const char *user, int64_t now,
                       int64_t walltime);

/* Whether resources_max allows what a job is charged for whole nodes. `asked` is its own
 * Resource_List, which was admitted, whatever the maximum is by now. */
bool charge_within_maximums(const props *charge, const props *asked, const char *queue,
                            const props *of_queue, const props *of_server,
                            const resource_table *resources, struct limit_breach *breach);
