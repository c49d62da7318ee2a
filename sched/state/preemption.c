#include "sched/state/preemption.h"

#include <sys/param.h>

#include "common/pbs/attribute.h"
#include "sched/state/bookings.h"
#include "sched/state/depths.h"
#include "sched/state/soft_limits.h"

#define RELEASED "restrict_res_to_release_on_suspend"

/* A rank has its level above these bits, and an express queue's priority in them. */
enum {
    PRIORITY_BITS = 56
};

static const double FACTOR_ON_TARGET = 0.5;

/* Settings. */

static const char *setting(const struct mirror *mirror, const char *name)
{
    const char *text = props_get(&mirror->sched, name);
    return text ? text : attribute_find(KIND_SCHED, name)->fallback;
}

struct preemption *preemption_read(const struct mirror *mirror)
{
    if (!value_amount(TYPE_BOOLEAN, setting(mirror, "preemptive_sched")))
        return NULL;
    const char *attempts = setting(mirror, "preempt_attempts");
    struct preemption *preemption = NEW(struct preemption);
    *preemption = (struct preemption){
        .express_from = value_amount(TYPE_LONG, setting(mirror, "preempt_queue_prio")),
        .most_attempts = attempts ? value_amount(TYPE_LONG, attempts) : INT64_MAX,
        .released = props_get(&mirror->server, RELEASED),
    };
    preempt_levels_parse(setting(mirror, "preempt_prio"), &preemption->levels);
    preempt_order_parse(setting(mirror, "preempt_order"), &preemption->order);
    for (size_t i = 0; i < preemption->levels.count; i++)
        preemption->reads |= preemption->levels.conditions[i];
    return preemption;
}

bool preemption_depends_on_change(const struct mirror *mirror, const props *before,
                                  const props *after)
{
    static const char *const names[] = {
        "preemptive_sched", "preempt_queue_prio", "preempt_prio",
        "preempt_order",    "preempt_attempts",   "sched_preempt_enforce_resumption",
        RELEASED,           "fairshare_entity",   "Priority",
        "preemptible",
    };
    for (size_t i = 0; i < (mirror->preemption ? COUNT_OF(names) : 1); i++)
        if (props_get(before, names[i]) != props_get(after, names[i]))
            return true;
    return false;
}

/* Ranks. */

/* `met` has the conditions that depend on the owner. */
static int64_t rank_with(const struct preemption *preemption, const struct queue *queue,
                         unsigned met)
{
    const struct preempt_levels *levels = &preemption->levels;
    __int128_t margin = (__int128_t)queue->priority - preemption->express_from;
    size_t level = preempt_level_of(levels, met | (margin >= 0 ? IN_EXPRESS_QUEUE : 0));
    int64_t rank = (int64_t)(levels->count - 1 - level) << PRIORITY_BITS;
    if (levels->conditions[level] & IN_EXPRESS_QUEUE)
        rank += (int64_t)MIN(margin, ((int64_t)1 << PRIORITY_BITS) - 1);
    return rank;
}

void preemption_rank_queue(const struct mirror *mirror, struct queue *queue)
{
    queue->best_rank = 0;
    if (!mirror->preemption || queue->preemptible)
        return;
    for (unsigned met = 0; met <= ALL_PREEMPT_CONDITIONS; met++)
        if (!(met & IN_EXPRESS_QUEUE))
            queue->best_rank = MAX(queue->best_rank, rank_with(mirror->preemption, queue, met));
}

int64_t preempt_rank(const struct mirror *mirror, const struct job_owner *identity,
                     const struct queue *queue)
{
    const struct preemption *preemption = mirror->preemption;
    if (!preemption)
        return 0;
    unsigned over =
        preemption->reads & SOFT_LIMIT_CONDITIONS ? soft_limits_over(mirror, identity, queue) : 0;
    bool over_share =
        preemption->reads & OVER_SHARE &&
        scoring_latest_factor(&mirror->scoring, &mirror->sched, identity, queue) < FACTOR_ON_TARGET;
    return rank_with(preemption, queue,
                     (over & OVER_QUEUE_LIMIT ? OVER_QUEUE_SOFT_LIMIT : 0U) |
                         (over & OVER_SERVER_LIMIT ? OVER_SERVER_SOFT_LIMIT : 0U) |
                         (over_share ? OVER_SHARE : 0U));
}

/* Methods. */

/* There is no checkpoint, so C is none. */
static enum preempt_method method_named(char letter, const struct run *run)
{
    return letter == 'S'                      ? PREEMPT_SUSPEND
           : letter == 'R' && run->rerunnable ? PREEMPT_REQUEUE
           : letter == 'D'                    ? PREEMPT_DELETE
                                              : PREEMPT_NONE;
}

/* A run that is on its way out goes on as it was. One that has yet to start only goes back. */
static struct stop_methods methods_in(const struct preempt_stage *stage, const struct run *run)
{
    enum preempt_method given = run->stopping     ? run->stopping
                                : run->preempting ? PREEMPT_REQUEUE
                                : run->resuming   ? PREEMPT_SUSPEND
                                                  : PREEMPT_NONE;
    struct stop_methods methods = {given, given, END_OF_TIME};
    for (const char *letter = stage->letters;
         *letter && !run->stopping && methods.strongest <= PREEMPT_SUSPEND; letter++) {
        methods.strongest = MAX(methods.strongest, method_named(*letter, run));
        methods.first = methods.first ? methods.first : methods.strongest;
    }
    return methods;
}

static int64_t limit_of(const struct run *run, const char *name)
{
    return value_amount(TYPE_DURATION, props_get(&run->shape->resources, name));
}

struct stop_methods stop_methods_of(const struct mirror *mirror, const struct run *run)
{
    const struct preempt_order *order = &mirror->preemption->order;
    if (order->count == 1)
        return methods_in(order->stages, run);
    int64_t soft = limit_of(run, "soft_walltime"), until = 0;
    int64_t walltime = soft ? soft : limit_of(run, "walltime");
    int64_t used =
        walltime ? MAX(mirror->now, run->paused_until) - run->started - run->paused : run->cput;
    struct stop_methods methods = methods_in(
        preempt_stage_at(order, used, walltime ? walltime : limit_of(run, "cput"), &until), run);
    if (walltime && until != INT64_MAX && !run->resuming)
        methods.change_at = mirror->now + until - used;
    return methods;
}

enum preempt_method strongest_method_ever(const struct preemption *preemption,
                                          const struct run *run)
{
    enum preempt_method strongest = PREEMPT_NONE;
    for (size_t i = 0; i < preemption->order.count; i++)
        strongest = MAX(strongest, methods_in(&preemption->order.stages[i], run).strongest);
    return strongest;
}

struct stop_methods methods_within_targets(const preempt_targets *targets, const struct run *run,
                                           struct stop_methods methods)
{
    if (run->stopping || !targets ||
        preempt_targets_match(targets, run->shape->queue->name, &run->shape->resources))
        return methods;
    enum preempt_method method = run->resuming ? PREEMPT_SUSPEND : PREEMPT_NONE;
    return (struct stop_methods){method, method, END_OF_TIME};
}

void try_run_suspended(struct mirror *mirror, const struct run *run, const char *released, int sign)
{
    struct run *own = (struct run *)run;
    const char *before = own->released;
    own->released = released;
    own->suspended = true;
    bookings_try_run(mirror, own, sign);
    own->suspended = false;
    own->released = before;
}

candidate_list jobs_owed_slots(struct mirror *mirror)
{
    candidate_list jobs = {0};
    if (!mirror->preemption)
        return jobs;
    vec_each(key, &mirror->preemption->owed) {
        struct candidate *job = candidate_find(mirror->candidates, *key);
        if (job && !job->listed && is_owed_slot(mirror, job)) {
            job->listed = true;
            vec_push(&jobs, job);
        }
    }
    mirror->preemption->owed.count = 0;
    vec_each(job, &jobs) {
        (*job)->listed = false;
        vec_push(&mirror->preemption->owed, (*job)->key);
    }
    return jobs;
}
