#include "sched/state/run_limits.h"

#include "sched/state/reservations.h"

struct start_limits run_limits_of(const struct mirror *mirror, const struct shape *shape)
{
    const struct queue *queue = shape->queue;
    return (struct start_limits){
        {&queue->limiters, queue->home ? &queue->home->limiters : NULL, &mirror->limiters}};
}

struct limit_claim run_limits_claim(const struct job_owner *identity, const props *charge)
{
    return (struct limit_claim){identity->owner, identity->group, identity->project,
                                .resources = charge};
}

void run_limits_count(struct mirror *mirror, const struct job_owner *identity,
                      const struct shape *shape, const props *charge, int sign)
{
    struct start_limits limits = run_limits_of(mirror, shape);
    struct limit_claim claim = run_limits_claim(identity, charge);
    start_limits_add(&limits, &claim, sign);
}

bool run_limits_admit_charge(const struct mirror *mirror, const struct member *member,
                             const props *charge, struct limit_breach *breach)
{
    if (!mirror->limited)
        return true;
    struct start_limits limits = run_limits_of(mirror, member->shape);
    struct limit_claim claim = run_limits_claim(&member->candidate->identity, charge);
    limit_holds holds = reservations_holds(mirror, member);
    bool admits = start_limits_admit(&limits, LIMIT_RUN, &claim, &holds, breach);
    vec_free(&holds);
    return admits;
}

bool run_limits_admit(const struct mirror *mirror, const struct member *member,
                      struct limit_breach *breach)
{
    return run_limits_admit_charge(mirror, member, &member->shape->resources, breach);
}

bool pools_admit_now(const struct mirror *mirror, const struct shape *shape, const props *charge,
                     struct limit_breach *breach)
{
    struct start_limits limits = run_limits_of(mirror, shape);
    return start_limits_admit(&limits, LIMIT_POOL, &(struct limit_claim){.resources = charge}, NULL,
                              breach);
}
