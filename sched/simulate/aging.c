#include "sched/simulate/aging.h"

#include "sched/sched.h"
#include "sched/state/run_limits.h"

/* The scheduler has counted them already. */
static struct start_limits limits_of(void *context, const char *queue)
{
    const struct mirror *mirror = sched_mirror(((struct aging *)context)->core->sched);
    return run_limits_of(mirror,
                         &(struct shape){.queue = table_find(mirror->catalog.queues, queue)});
}

static void send_clock(void *context, int64_t id)
{
    struct aging *aging = context;
    struct wait_state state = wait_clocks_state(&aging->clocks, id);
    PUT_MESSAGE(&aging->core->out, clock_change, {id, state.lost, state.stopped});
}

static struct limit_claim owner_of(const struct trace_job *job)
{
    return (struct limit_claim){.user = job->owner, .group = job->group, .project = job->project};
}

void aging_start(struct aging *aging, struct core *core, const struct site *site,
                 const struct trace *trace)
{
    *aging = (struct aging){core, trace, {aging, limits_of, .changed = send_clock}, NULL};
    if (!value_amount(TYPE_BOOLEAN, props_get(&site->server, "eligible_time_enable")))
        return;
    aging->accruals = xcalloc(trace->jobs.count, sizeof *aging->accruals);
    core_sync(core, 1); /* which has it read the limits */
}

void aging_stop(struct aging *aging)
{
    wait_clocks_free(&aging->clocks);
    free(aging->accruals);
}

static void note_run(struct aging *aging, const struct trace_job *job)
{
    struct start_limits limits = limits_of(aging, job->queue);
    struct limit_claim owner = owner_of(job);
    wait_clocks_note_run(&aging->clocks, &limits, &owner);
}

static props resources_of(const struct trace_job *job, const struct way *way)
{
    props resources = props_copy(&way->resources);
    if (job->walltime)
        props_set(&resources, "walltime", duration_format(way_scale(way, job->walltime)).text);
    return resources;
}

static bool is_barred(wire_list barred, size_t position)
{
    wire_each(number, barred)
        if (as_int(number, 0) == (int64_t)position + 1)
            return true;
    return false;
}

bool aging_wait(struct aging *aging, size_t index, const struct way *ways, size_t count,
                wire_list barred, int64_t now)
{
    if (!aging->accruals)
        return false;
    const struct trace_job *job = &aging->trace->jobs.items[index];
    struct accrual *accrual = &aging->accruals[index];
    struct limit_claim owner = owner_of(job);
    AUTO_FREE props *resources = xcalloc(count, sizeof *resources);
    wait_choices choices = {0};
    for (size_t i = 0; i < count; i++) {
        resources[i] = resources_of(job, &ways[i]);
        if (!is_barred(barred, i))
            vec_push(&choices, (struct wait_choice){way_queue(&ways[i], job), &resources[i]});
    }
    bool moved = choices.count ? accrual_follow(&aging->clocks, accrual, &owner, &choices, now)
                               : accrual_switch(&aging->clocks, accrual, WAIT_STOPPED, now);
    for (size_t i = 0; i < count; i++)
        props_free(&resources[i]);
    vec_free(&choices);
    note_run(aging, job); /* the scheduler has yet to hear of what has just ended */
    return moved;
}

struct waiting_job aging_describe(const struct aging *aging, struct waiting_job job)
{
    if (!aging->accruals)
        return job;
    const struct accrual *accrual = &aging->accruals[job.key.job - 1];
    job.clock = GIVEN(accrual->clock);
    job.accrued = accrual->seconds;
    job.reading = accrual->reading;
    return job;
}

void aging_note_run(struct aging *aging, size_t index, bool suspended, int64_t now)
{
    if (!aging->accruals)
        return;
    accrual_switch(&aging->clocks, &aging->accruals[index], suspended ? WAIT_ALWAYS : WAIT_STOPPED,
                   now);
    note_run(aging, &aging->trace->jobs.items[index]);
}

void aging_review(struct aging *aging, int64_t now)
{
    while (wait_clocks_review_next(&aging->clocks, now))
        continue;
}
