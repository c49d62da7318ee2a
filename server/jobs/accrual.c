#include "server/jobs/accrual.h"

#include <inttypes.h>

#include "server/jobs/eligibility.h"
#include "server/jobs/threshold.h"
#include "server/limits/limits.h"
#include "server/limits/whole_nodes.h"
#include "server/model/recovery.h"
#include "server/store/journal.h"

enum {
    COST_OF_LOOK = 3,
};

/* One job. */

static bool has_nothing_to_start(const struct job *job)
{
    const char *most = job_attribute(job, JOB_MAX_RUN_SUBJOBS);
    return job->ending != ENDING_NATURAL || (most && value_amount(TYPE_LONG, most) == 0) ||
           (job->array && !array_startable(job)->count && !job->waiting_runs);
}

static bool is_in_execution_queue(const struct server *server, const struct member *member)
{
    return member->state == MEMBER_IN_PLAY &&
           !queue_routes(queue_find(server, member->shape->queue));
}

static bool is_routed(const struct server *server, const struct job *job)
{
    vec_each(member, &job->members)
        if (is_in_execution_queue(server, member))
            return true;
    return false;
}

/* By all but limits and its members' own delays. */
static enum accrue_type type_by_state(const struct server *server, const struct job *job)
{
    if (job->state == JOB_FINISHED)
        return ACCRUE_EXITING;
    if (job_is_running(job))
        return job->state == JOB_RUNNING ? ACCRUE_RUNNING : ACCRUE_ELIGIBLE;
    if (job->holds & HOLD_USER || depends_block(job) || has_nothing_to_start(job) ||
        job_execution_time(job) > server_now(server))
        return ACCRUE_INELIGIBLE;
    return is_routed(server, job) ? ACCRUE_ELIGIBLE : ACCRUE_INITIAL;
}

static bool follow_limits(struct server *server, struct job *job)
{
    struct wait_clocks *clocks = &server->accruals->clocks;
    struct limit_claim owner = limits_claim(job, NULL);
    wait_choices requests = {0};
    vec_each(member, &job->members)
        if (is_in_execution_queue(server, member) && !fallback_delay_ms(server, job, member) &&
            !member_is_under_threshold(server, member) && !member_is_in_reserve(job, member))
            vec_push(&requests, (struct wait_choice){member->shape->queue,
                                                     whole_nodes_least(server, member->shape)});
    bool moved = requests.count
                     ? accrual_follow(clocks, job->accrual, &owner, &requests, server_now(server))
                     : accrual_switch(clocks, job->accrual, WAIT_STOPPED, server_now(server));
    vec_free(&requests);
    return moved;
}

/* No limit is what keeps a job that is suspended, or held by others than its owner. */
static bool choose_clock(struct server *server, struct job *job)
{
    bool enabled = server->accruals->enabled;
    bool eligible = enabled && type_by_state(server, job) == ACCRUE_ELIGIBLE;
    if (eligible && job->state != JOB_HELD && !job_is_running(job))
        return follow_limits(server, job);
    int64_t stopped = enabled ? WAIT_STOPPED : WAIT_OFF;
    return accrual_switch(&server->accruals->clocks, job->accrual, eligible ? WAIT_ALWAYS : stopped,
                          server_now(server));
}

/* What an operator or a hook has set arrives as an attribute. */
static bool take_setting(struct server *server, struct job *job)
{
    const char *given = job_attribute(job, JOB_ELIGIBLE_TIME);
    if (!given)
        return false;
    accrual_set(&server->accruals->clocks, job->accrual, value_amount(TYPE_DURATION, given),
                server_now(server));
    job_set_attribute(job, JOB_ELIGIBLE_TIME, NULL);
    return true;
}

/* True if the job's record has changed. */
static bool update(struct server *server, struct job *job)
{
    if (!job->accrual && !server->accruals->enabled)
        return false;
    if (!job->accrual) {
        job->accrual = NEW(struct accrual);
        job->accrual->clock = WAIT_OFF;
    }
    bool moved = choose_clock(server, job);
    if (!take_setting(server, job) && !moved)
        return false;
    journal_job(server, job);
    return true;
}

/* For a change that does not refresh the job. */
static void renew(struct server *server, struct job *job)
{
    slice_spend(server, COST_OF_LOOK);
    if (!update(server, job))
        return;
    slice_spend(server, COST_OF_CHANGE);
    emit(server, EVENT_ACCRUAL_CHANGED, .job = job);
}

static bool keeps_own_time(const struct job *job, const struct run *run)
{
    return job->array && run && run->state != RUN_WAITING;
}

int64_t job_eligible_time(const struct server *server, const struct job *job, const struct run *run)
{
    if (keeps_own_time(job, run))
        return run->eligible_time;
    return job->accrual ? accrual_read(&server->accruals->clocks, job->accrual, server_now(server))
                        : 0;
}

enum accrue_type job_accrue_type(const struct server *server, const struct job *job,
                                 const struct run *run)
{
    if (keeps_own_time(job, run))
        return run->state == RUN_ENDED ? ACCRUE_EXITING : ACCRUE_RUNNING;
    if (!job->accrual || job->accrual->clock == WAIT_OFF)
        return ACCRUE_INITIAL;
    enum accrue_type type = type_by_state(server, job);
    return type != ACCRUE_ELIGIBLE || accrual_is_growing(&server->accruals->clocks, job->accrual)
               ? type
               : ACCRUE_INELIGIBLE;
}

/* The clocks. */

static struct start_limits limits_of(void *server, const char *queue)
{
    return limits_awaited(server, queue);
}

static void note_clock(void *context, int64_t id)
{
    struct server *server = context;
    AUTO_FREE char *name = xasprintf("%" PRId64, id);
    journal_key(server, CLOCK_KEY, name);
    slice_spend(server, COST_OF_CHANGE);
    emit(server, EVENT_CLOCK_CHANGED, .number = id);
}

void accruals_put_record(const struct server *server, const char *name, struct writer *out)
{
    struct wait_state state =
        wait_clocks_state(&server->accruals->clocks, value_amount(TYPE_LONG, name));
    if (!state.lost && !state.stopped)
        return;
    put_map(out, NULL);
    put_int(out, "lost", state.lost);
    put_int(out, "stopped", state.stopped);
    put_end(out);
}

void accruals_restore(struct server *server, const char *name, const wire_value *record)
{
    wait_clocks_restore(
        &server->accruals->clocks, value_amount(TYPE_LONG, name),
        (struct wait_state){get_int(record, "lost", 0), get_int(record, "stopped", 0)});
}

static bool review_next(struct server *server, UNUSED struct work *work)
{
    slice_spend(server, COST_OF_LOOK);
    return wait_clocks_review_next(&server->accruals->clocks, server_now(server));
}

void accruals_review(struct server *server)
{
    slices_add(server, &server->accruals->review, review_next, NULL);
}

/* Once a second is enough, and by then most ends have been followed by their starts. */
static void review_soon(struct server *server)
{
    struct accruals *accruals = server->accruals;
    if (accruals->clocks.doubted)
        accruals->due_ms = sooner_ms(accruals->due_ms, (server_now(server) + 1) * 1000);
}

static void read_settings(struct server *server)
{
    server->accruals->enabled = is_true(server_setting(server, "eligible_time_enable"));
    server->accruals->has_threshold = threshold_is_set(server);
}

void accruals_open(struct server *server)
{
    struct accruals *accruals = server->accruals;
    accruals->clocks.context = server;
    accruals->clocks.limits_of = limits_of;
    accruals->clocks.changed = note_clock;
    accruals->open = true;
    read_settings(server);
    if (accruals->enabled || accruals->restored_any)
        job_walk_begin(server, &accruals->walk, renew);
}

/* Other run limits may tell other jobs apart. */
static void configure(struct server *server, const struct object *object)
{
    struct accruals *accruals = server->accruals;
    bool was_enabled = accruals->enabled, had_threshold = accruals->has_threshold;
    read_settings(server);
    bool moves_jobs = had_threshold != accruals->has_threshold ||
                      limits_differ(LIMIT_RUN, &object->limiters.attributes, &object->attributes);
    if (accruals->enabled != was_enabled || (was_enabled && moves_jobs))
        job_walk_begin(server, &accruals->walk, renew);
    wait_clocks_doubt_all(&accruals->clocks);
    review_soon(server);
}

static void note_run(struct server *server, const struct run *run)
{
    struct start_limits limits = limits_awaited(server, run->shape->queue);
    struct limit_claim owner = limits_claim(run->job, NULL);
    wait_clocks_note_run(&server->accruals->clocks, &limits, &owner);
    review_soon(server);
}

static void restore_job(struct accruals *accruals, const struct job *job)
{
    accrual_restore(&accruals->clocks, job->accrual);
    accruals->restored_any |= job->accrual->clock != WAIT_OFF;
}

void accruals_on_event(struct server *server, const struct event *event)
{
    struct accruals *accruals = server->accruals;
    if (!accruals->open) {
        if (event->kind == EVENT_JOB_CHANGED && event->number == JOB_NEW && event->job->accrual)
            restore_job(accruals, event->job);
        return;
    }
    if (event->kind == EVENT_JOB_CHANGED)
        update(server, event->job);
    else if (event->kind == EVENT_JOB_SCORED && !event->job->finished)
        renew(server, event->job);
    else if (event->kind == EVENT_RUN_BOOKED && accruals->enabled)
        note_run(server, event->run);
    else if (event->kind == EVENT_RUN_PLACED && event->job->array)
        event->run->eligible_time = job_eligible_time(server, event->job, NULL);
    else if (event->kind == EVENT_OBJECT_CHANGED && event->object->kind <= KIND_QUEUE)
        configure(server, event->object);
}
