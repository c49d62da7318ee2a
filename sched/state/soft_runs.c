#include "sched/state/soft_runs.h"

#include "common/pbs/soft_walltime.h"

/* The rank of its turn is the run's expected end. */
struct soft_run {
    struct turn_item item;
    struct run *run;
};

void soft_runs_add(struct mirror *mirror, struct run *run)
{
    if (!run->expected_end || run->expected_end >= run_walltime_end(run))
        return;
    run->soft = NEW(struct soft_run);
    *run->soft = (struct soft_run){.item.turn.rank = run->expected_end, .run = run};
    turn_heap_put(&mirror->soft_runs, &run->soft->item);
}

void soft_runs_remove(struct mirror *mirror, struct run *run)
{
    if (!run->soft)
        return;
    turn_heap_remove(&mirror->soft_runs, &run->soft->item);
    free(run->soft);
    run->soft = NULL;
}

int64_t soft_runs_next_due(const struct mirror *mirror)
{
    const struct turn_item *first = turn_heap_first(&mirror->soft_runs);
    return first ? first->turn.rank + 1 : 0;
}

static void extend(struct mirror *mirror, struct run *run)
{
    int64_t start = run->started + run->paused;
    bookings_count_run(mirror, run, -1);
    soft_runs_remove(mirror, run);
    run->expected_end =
        start + soft_walltime_estimate(run->shape->longest, shape_walltime(run->shape),
                                       mirror->now - start);
    soft_runs_add(mirror, run);
    bookings_count_run(mirror, run, 1);
    top_jobs_doubt_all(&mirror->top_jobs);
}

void soft_runs_extend(struct mirror *mirror)
{
    while (mirror->soft_runs.count && soft_runs_next_due(mirror) <= mirror->now)
        extend(mirror, ((struct soft_run *)turn_heap_first(&mirror->soft_runs))->run);
}

static void list_unless_in(const struct run *run, const struct queue *queue, run_list *runs)
{
    if (run->expected_end && run->shape->queue != queue && run->shape->queue->home != queue)
        vec_push(runs, run);
}

void soft_runs_list(const struct mirror *mirror, const struct queue *queue, run_list *runs)
{
    vec_each(item, &mirror->soft_runs)
        list_unless_in(((const struct soft_run *)*item)->run, queue, runs);
    vec_each(proposal, &mirror->proposals)
        list_unless_in(*proposal, queue, runs);
}
