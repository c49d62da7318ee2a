/* What is free of the resources of server_dyn_res. Nobody can foresee that, so each stops a job as
 * a run limit does: there is no slot for it, and no run is expected to give any back. */
#pragma once

#include "common/pbs/limiter.h"
#include "sched/state/mirror.h"

/* From a `readings` message. */
void readings_take(struct mirror *mirror, const wire_value *message);
void readings_forget(struct mirror *mirror);

/* Counts a proposed start in, or out if `sign` is negative. The server counts those that it takes.
 */
void readings_count(struct mirror *mirror, const struct shape *shape, int sign);

bool readings_admit(const struct mirror *mirror, const struct shape *shape,
                    struct limit_breach *breach);

/* For a breach that run_limits_admit has found, which knows no other pools. */
static inline bool breach_is_of_reading(const struct limit_breach *breach)
{
    return breach->kind == LIMIT_POOL;
}

/* For such a breach, a sentence for --why. The caller frees it. */
char *readings_explain(const struct mirror *mirror, const struct limit_breach *breach);
