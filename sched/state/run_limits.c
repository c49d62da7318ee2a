#include "sched/state/run_limits.h"

#include "sched/state/budgets.h"
#include "sched/state/readings.h"
#include "sched/state/reservations.h"
#include "sched/state/scavengers.h"

struct start_limits run_limits_of(const struct mirror *mirror, const struct shape *shape)
{
    const struct queue *queue = shape->queue;
    return (struct start_limits){
        {&queue->limiters, queue->home ? &queue->home->limiters : NULL,
         queue->preemptible ? &mirror->scavengers->limiters : &mirror->limiters}};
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
    if (mirror->scavengers && !shape->queue->preemptible)
        start_limits_add(&(struct start_limits){{&mirror->scavengers->limiters}}, &claim, sign);
}

/* Takes `holds`. */
static bool admit_beside(const struct mirror *mirror, const struct member *member,
                         const props *charge, limit_holds holds, struct limit_breach *breach)
{
    struct start_limits limits = run_limits_of(mirror, member->shape);
    struct limit_claim claim = run_limits_claim(&member->candidate->identity, charge);
    bool admits = start_limits_admit(&limits, LIMIT_RUN, &claim, &holds, breach);
    vec_free(&holds);
    return admits;
}

bool run_limits_admit_charge(const struct mirror *mirror, const struct member *member,
                             const props *charge, struct limit_breach *breach)
{
    return budget_admits(mirror, member, charge, breach) &&
           (!mirror->limited ||
            admit_beside(mirror, member, charge, reservations_holds(mirror, member), breach));
}

void run_limits_note_top_job(struct mirror *mirror, const props *charge)
{
    vec_each(prop, charge) {
        /* As limits count one that shrinks to fit. */
        const char *name = text_equal(prop->name, "max_walltime") ? "walltime" : prop->name;
        const struct resource *resource = resource_find(&mirror->cluster.resources, name);
        const char *most = props_get(&mirror->top_charge, name);
        if (resource && value_type_is_numeric(resource->type) && most != prop->value &&
            (!most ||
             value_amount(resource->type, prop->value) > value_amount(resource->type, most)))
            props_set(&mirror->top_charge, name, prop->value);
    }
}

bool run_limits_are_ample(const struct mirror *mirror, const struct member *member)
{
    struct limit_breach breach;
    return admit_beside(mirror, member, &mirror->top_charge, reservations_holds(mirror, NULL),
                        &breach);
}

bool run_limits_admit(const struct mirror *mirror, const struct member *member,
                      struct limit_breach *breach)
{
    return readings_admit(mirror, member->shape, breach) &&
           run_limits_admit_charge(mirror, member, &member->shape->resources, breach);
}

bool pools_admit_now(const struct mirror *mirror, const struct shape *shape, const props *charge,
                     struct limit_breach *breach)
{
    struct start_limits limits = run_limits_of(mirror, shape);
    return start_limits_admit(&limits, LIMIT_POOL, &(struct limit_claim){.resources = charge}, NULL,
                              breach) &&
           (!shape->queue->preemptible ||
            scavenger_pools_admit(mirror, shape->queue, charge, breach));
}

bool pools_suffice_now(const struct mirror *mirror, const struct shape *shape,
                       struct limit_breach *breach)
{
    return shape->queue->preemptible
               ? pools_admit_now(mirror, shape, &shape->resources, breach)
               : draws_fit(&shape->cache->draws, span_needed(mirror->now, 1), mirror->now, breach);
}
