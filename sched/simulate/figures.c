#include "sched/simulate/figures.h"

#include <math.h>

/* A shorter job counts as this long, or a few of them would decide the mean slowdown. */
#define SLOWDOWN_BOUND 10.0

typedef VEC(size_t) job_list;

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double cpu_time_offered(const struct experiment *experiment, const struct outcome *outcomes)
{
    int64_t first = INT64_MAX, last = 0;
    for (size_t i = 0; i < experiment->trace->jobs.count; i++) {
        if (!outcomes[i].way)
            continue;
        first = first == INT64_MAX ? experiment->trace->jobs.items[i].submitted : first;
        last = outcomes[i].end > last ? outcomes[i].end : last;
    }
    return (double)(last - first) * fmax(1, (double)experiment->site->ncpus);
}

/* Slowdown is against the recorded run time, so that a slower member does not flatter it. */
static struct measures measure(const struct experiment *experiment, const struct outcome *outcomes,
                               const job_list *jobs)
{
    struct measures sum = {0};
    AUTO_FREE double *waits = xcalloc(jobs->count, sizeof *waits);
    for (size_t i = 0; i < jobs->count; i++) {
        const struct trace_job *job = &experiment->trace->jobs.items[jobs->items[i]];
        const struct outcome *outcome = &outcomes[jobs->items[i]];
        double turnaround = (double)(outcome->end - job->submitted);
        double runtime = (double)way_scale(outcome->way, job->runtime);
        waits[i] = turnaround - runtime;
        sum.wait += waits[i];
        sum.turnaround += turnaround;
        sum.slowdown += fmax(1, turnaround / fmax(SLOWDOWN_BOUND, (double)job->runtime));
        sum.utilisation += (double)outcome->way->ncpus * runtime;
    }
    qsort(waits, jobs->count, sizeof *waits, by_value);
    double count = (double)jobs->count;
    return (struct measures){
        .wait = sum.wait / count,
        .wait_p95 = waits[(jobs->count * 95 - 1) / 100],
        .turnaround = sum.turnaround / count,
        .slowdown = sum.slowdown / count,
        .utilisation = sum.utilisation / cpu_time_offered(experiment, outcomes),
    };
}

static double floor_of(const struct experiment *experiment, const struct outcome *outcomes,
                       const job_list *jobs)
{
    double sum = 0;
    vec_each(index, jobs) {
        const struct trace_job *job = &experiment->trace->jobs.items[*index];
        double fastest = outcomes[*index].way->time;
        if (outcomes[*index].flexible)
            vec_each(member, &variants_ways(experiment->variants, job)->members)
                fastest = fmin(fastest, member->time);
        sum += fastest * (double)job->runtime;
    }
    return sum / (double)jobs->count;
}

/* `count` includes the new value. */
static void fold(double *mean, double value, size_t count)
{
    *mean += (value - *mean) / (double)count;
}

static void fold_measures(struct measures *mean, const struct measures *value, size_t count)
{
    fold(&mean->wait, value->wait, count);
    fold(&mean->wait_p95, value->wait_p95, count);
    fold(&mean->turnaround, value->turnaround, count);
    fold(&mean->slowdown, value->slowdown, count);
    fold(&mean->utilisation, value->utilisation, count);
}

static void add_group(struct group_figures *group, struct measures measured,
                      struct measures as_rigid, double floor)
{
    double ratio = measured.turnaround / as_rigid.turnaround;
    group->least_ratio = group->replays ? fmin(group->least_ratio, ratio) : ratio;
    group->greatest_ratio = fmax(group->greatest_ratio, ratio);
    group->replays++;
    fold(&group->floor, floor, group->replays);
    fold_measures(&group->measured, &measured, group->replays);
    fold_measures(&group->as_rigid, &as_rigid, group->replays);
}

static void add_preemptions(struct figures *figures, const struct experiment *experiment,
                            const struct outcome *outcomes)
{
    double counts[PREEMPT_METHOD_COUNT] = {0}, lost = 0;
    for (size_t i = 0; i < experiment->trace->jobs.count; i++) {
        for (size_t method = 0; method < PREEMPT_METHOD_COUNT; method++)
            counts[method] += outcomes[i].preemptions[method];
        lost += outcomes[i].lost;
    }
    for (size_t method = 0; method < PREEMPT_METHOD_COUNT; method++)
        fold(&figures->preemptions[method], counts[method], figures->replays);
    fold(&figures->lost, lost, figures->replays);
    fold(&figures->lost_share, lost ? lost / cpu_time_offered(experiment, outcomes) : 0,
         figures->replays);
}

void figures_add(struct figures *figures, const struct experiment *experiment,
                 const struct outcome *outcomes, const struct outcome *rigid)
{
    job_list lists[GROUP_COUNT] = {0};
    size_t never_started = 0;
    for (size_t i = 0; i < experiment->trace->jobs.count; i++) {
        const struct trace_job *job = &experiment->trace->jobs.items[i];
        if (outcomes[i].preemptions[PREEMPT_DELETE] || rigid[i].preemptions[PREEMPT_DELETE])
            continue;
        if (outcomes[i].way && rigid[i].way) {
            vec_push(&lists[GROUP_ALL], i);
            vec_push(&lists[outcomes[i].flexible ? GROUP_FLEXIBLE : GROUP_RIGID], i);
        } else if (variants_ways(experiment->variants, job)->recorded.select) {
            never_started++;
        }
    }
    if (never_started > figures->never_started)
        figures->never_started = never_started;
    figures->replays++;
    add_preemptions(figures, experiment, outcomes);
    for (size_t i = 0; i < GROUP_COUNT; i++) {
        fold(&figures->groups[i].jobs, (double)lists[i].count, figures->replays);
        if (lists[i].count)
            add_group(&figures->groups[i], measure(experiment, outcomes, &lists[i]),
                      measure(experiment, rigid, &lists[i]),
                      floor_of(experiment, outcomes, &lists[i]));
        vec_free(&lists[i]);
    }
}
