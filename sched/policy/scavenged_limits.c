#include "sched/policy/scavenged_limits.h"

#include "sched/state/run_limits.h"

static struct start_limits limits_of(const struct mirror *mirror)
{
    return (struct start_limits){{&mirror->scavengers->limiters}};
}

bool scavenged_limits_admit(const struct mirror *mirror, const struct limit_claim *claim,
                            struct limit_breach *breach)
{
    struct start_limits limits = limits_of(mirror);
    return start_limits_admit(&limits, LIMIT_RUN, claim, NULL, breach) &&
           start_limits_admit(&limits, LIMIT_POOL, claim, NULL, breach);
}

void scavenged_limits_count(struct mirror *mirror, const struct run *run, int sign)
{
    struct start_limits limits = limits_of(mirror);
    struct limit_claim claim = run_limits_claim(&run->identity, run_charge(run));
    if (!run->suspended)
        start_limits_add(&limits, &claim, sign);
}

bool counts_in_breach(const struct job_owner *identity, const props *charge,
                      const struct limit_breach *breach)
{
    const char *name = breach->scope == LIMIT_USER    ? identity->owner
                       : breach->scope == LIMIT_GROUP ? identity->group
                                                      : identity->project;
    if (breach->kind == LIMIT_RUN && breach->scope != LIMIT_OVERALL &&
        !text_equal(name, breach->name))
        return false;
    return !breach->resource ||
           amount_charged(breach->resource, breach->type, props_get(charge, breach->resource)) > 0;
}

static bool is_same_limit(const struct limit_breach *a, const struct limit_breach *b)
{
    return a->kind == b->kind && a->scope == b->scope && text_equal(a->resource, b->resource);
}

/* Takes runs out of the limits until this one is kept. False if they are not enough. */
static bool free_for(struct mirror *mirror, const struct limit_claim *claim,
                     const struct limit_breach *limit, const run_list *from, run_list *freed)
{
    run_list before = {0};
    vec_each(run, freed)
        vec_push(&before, *run);
    struct limit_breach breach;
    bool kept = false;
    for (size_t i = from->count; !kept && i-- > 0;) {
        const struct run *run = from->items[i];
        if (!counts_in_breach(&run->identity, run_charge(run), limit) || run_list_has(&before, run))
            continue;
        scavenged_limits_count(mirror, run, -1);
        vec_push(freed, run);
        kept = scavenged_limits_admit(mirror, claim, &breach) || !is_same_limit(&breach, limit);
    }
    vec_free(&before);
    return kept;
}

void scavenged_limits_find(struct mirror *mirror, const struct limit_claim *claim, run_list *runs)
{
    const struct scavengers *scavengers = mirror->scavengers;
    struct limit_breach breach;
    run_list freed = {0};
    while (!scavenged_limits_admit(mirror, claim, &breach) &&
           (free_for(mirror, claim, &breach, &scavengers->stopping, &freed) ||
            free_for(mirror, claim, &breach, &scavengers->running, &freed))) {
    }
    vec_each(run, &freed) {
        scavenged_limits_count(mirror, *run, 1);
        vec_push(runs, *run);
    }
    vec_free(&freed);
}

bool scavenger_crowds_top_job(struct mirror *mirror, const struct member *member,
                              struct limit_breach *breach)
{
    const struct shape *shape = member->shape;
    const struct job_owner *identity = &member->candidate->identity;
    struct span span = scavenger_span(mirror, shape->queue, INDEFINITE);
    struct start_limits limits = limits_of(mirror);
    bool crowds = false;
    run_limits_count(mirror, identity, shape, &shape->resources, 1);
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct offer *offer = &(*entry)->offer;
        if (crowds || !(*entry)->booking.laid || offer->start >= span.end)
            continue;
        struct limit_claim claim =
            run_limits_claim(&offer->member->candidate->identity, &offer->member->shape->resources);
        crowds = !start_limits_admit(&limits, LIMIT_RUN, &claim, NULL, breach) &&
                 counts_in_breach(identity, &shape->resources, breach);
    }
    run_limits_count(mirror, identity, shape, &shape->resources, -1);
    return crowds;
}
