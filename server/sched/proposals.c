#include "server/sched/proposals.h"

#include <inttypes.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "common/proto/budgets.h"
#include "server/admit/payment.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_lifecycle.h"
#include "server/jobs/threshold.h"
#include "server/jobs/victims.h"
#include "server/limits/limits.h"
#include "server/limits/prices.h"
#include "server/limits/readings.h"
#include "server/limits/vnode_fit.h"
#include "server/model/job_index.h"
#include "server/report/metrics.h"
#include "server/sched/forecast.h"
#include "server/sched/mirror.h"
#include "server/sched/plan_victims.h"
#include "server/sched/resumption.h"

enum {
    REFUSAL_LOG_INTERVAL_MS = 60 * 1000 /* for each reason */
};

/* The usable nodes that a list names, one for each chunk of the member. NULL if there is no such
 * list, or it does not fit there. The caller frees the array. */
static struct vnode **vnodes_proposed(struct server *server, const struct member *member,
                                      wire_list names)
{
    struct vnode **vnodes = xcalloc(names.size, sizeof(struct vnode *));
    bool valid = names.size == select_chunk_count(shape_chunks(server, member->shape));
    for (size_t i = 0; valid && i < names.size; i++) {
        vnodes[i] = vnode_find(server, as_str(&names.ptr[i]));
        valid = vnodes[i] && vnodes[i]->usable;
    }
    if (valid && vnodes_suit(server, member->shape, vnodes) &&
        vnodes_have_room(server, member->shape, vnodes))
        return vnodes;
    free(vnodes);
    return NULL;
}

/* `vnodes` gets what vnodes_proposed gives. */
static enum plan_answer check_start(struct server *server, const struct placed_start *start,
                                    struct vnode ***vnodes)
{
    struct shape *shape = start->member->shape;
    if (!start->forced && !limits_allow_run(server, start->job, shape))
        return PLAN_OVER_LIMIT;
    *vnodes = vnodes_proposed(server, start->member, start->nodes);
    if (!*vnodes)
        return PLAN_NO_FIT;
    if (!start->forced && !limits_allow_whole_nodes(server, start->job, shape, *vnodes))
        return PLAN_OVER_LIMIT;
    struct error unheard;
    bool paid =
        start->request
            ? payment_allows_forced_start(start->request, start->job, shape, *vnodes, start->unpaid)
            : payment_allows_start(server, start->job, shape, *vnodes, start->walltime, &unheard);
    return paid ? PLAN_ACCEPTED : PLAN_OVER_LIMIT;
}

/* The run is made while the victims are off the books, since whole nodes come with what is free. */
static enum plan_answer try_start(struct server *server, const struct placed_start *start,
                                  victim_runs *victims)
{
    AUTO_FREE struct vnode **vnodes = NULL;
    struct run *run = NULL;
    victims_count(server, victims, -1);
    enum plan_answer answer = check_start(server, start, &vnodes);
    if (answer == PLAN_ACCEPTED && victims->count)
        run = run_keep_place(server, start->job, start->index, start->member, vnodes,
                             start->walltime);
    victims_count(server, victims, 1);
    if (run)
        preemptor_begin(server, run, victims, start->forced);
    else if (answer == PLAN_ACCEPTED)
        run_order(server, start->job, start->index, start->member, vnodes, start->walltime);
    return answer;
}

enum plan_answer start_as_placed(struct server *server, const struct placed_start *start)
{
    victim_runs victims = {0};
    enum plan_answer answer = victims_read(server, start->victims, true, &victims)
                                  ? try_start(server, start, &victims)
                                  : PLAN_BAD_VICTIM;
    if ((answer == PLAN_NO_FIT || answer == PLAN_OVER_LIMIT) && start->victims.size &&
        victims_add_leaving(server, start->nodes, &victims))
        answer = try_start(server, start, &victims);
    vec_free(&victims);
    return answer;
}

/* Whether the job still waits as the scheduler saw it. */
static bool is_current(struct server *server, const struct plan_message *plan,
                       const struct job *job, const struct member *member)
{
    int64_t index = plan->key.index;
    const struct run *requeued = index >= 0 ? job_run(job, index) : NULL;
    return member && plan->revision == job->revision &&
           (index == INDEX_NONE || (requeued && requeued->state == RUN_WAITING)) &&
           job_startable(job, requeued) > 0 && member_is_ready(server, job, requeued, member);
}

/* Checks all of the plan before it changes anything. `job` is NULL if it has finished. */
static enum plan_answer carry_out(struct server *server, const struct plan_message *plan,
                                  struct job *job)
{
    struct member *member = job ? job_member(job, plan->member) : NULL;
    if (!job || !is_current(server, plan, job, member))
        return PLAN_STALE;
    if (!is_true(server_setting(server, "scheduling")))
        return PLAN_NOT_SCHEDULING;
    if (!is_true(object_value(&queue_find(server, member->shape->queue)->object, "started")))
        return PLAN_QUEUE_STOPPED;
    if (!readings_allow_run(server, member->shape))
        return PLAN_OVER_LIMIT;
    int64_t index = plan->key.index;
    if (job->array && index == INDEX_NONE)
        index = rangeset_next(array_startable(job), -1);
    return start_as_placed(server, &(struct placed_start){job, index, member, as_list(plan->nodes),
                                                          as_list(plan->victims),
                                                          .walltime = plan->walltime});
}

static void note_refusal(struct server *server, int64_t job, enum plan_answer answer)
{
    int64_t count = ++server->metrics->refused_plans[answer];
    int64_t *logged_ms = &server->mirror->refusal_logged_ms[answer];
    if (llabs(server->now_ms - *logged_ms) < REFUSAL_LOG_INTERVAL_MS)
        return;
    *logged_ms = server->now_ms;
    log_line("refused the scheduler's plan for job %" PRId64 ": %s (%" PRId64 " such so far)", job,
             plan_answer_name(answer), count);
}

static void on_plan(struct server *server, const wire_value *message)
{
    struct plan_message plan = READ(plan_message, message);
    struct job *job = job_find(server, plan.key.job);
    job = job && !job->finished ? job : NULL;
    enum plan_answer answer = carry_out(server, &plan, job);
    vec_push(&server->mirror->answers, answer);
    if (answer != PLAN_ACCEPTED)
        note_refusal(server, plan.key.job, answer);
    /* With these two answers, the scheduler hears how the job now stands. */
    if (!job || (answer != PLAN_ACCEPTED && answer != PLAN_STALE))
        return;
    mirror_job(server, job);
    mirror_subjob(server, job_run(job, plan.key.index));
}

static void on_stop(struct server *server, const wire_value *message)
{
    struct stop_plan plan = READ(stop_plan, message);
    enum plan_answer answer = victims_stop_planned(server, &plan);
    vec_push(&server->mirror->answers, answer);
    if (answer != PLAN_ACCEPTED)
        note_refusal(server, plan.job.job, answer);
}

static void on_pass_end(struct server *server, const wire_value *message)
{
    struct pass_end end = READ(pass_end, message);
    server->forecast->wake_ms = end.wake * 1000;
    metrics_observe(server, TIMING_PASS, end.seconds);
    server->mirror->pass_ended = server->mirror->answers.count > 0;
    resumption_carry_out(server, end.synced);
}

static void on_reason(struct server *server, const wire_value *message)
{
    struct reason_report report = READ(reason_report, message);
    struct shape *shape = shape_find(server, report.shape);
    if (shape)
        intern_assign(&shape->reason, report.text);
}

static const struct {
    const struct schema *schema;
    void (*take)(struct server *server, const wire_value *message);
} reports[] = {
    {SCHEMA(plan_message), on_plan},
    {SCHEMA(price_report), prices_learn},
    {SCHEMA(stop_plan), on_stop},
    {SCHEMA(pass_end), on_pass_end},
    {SCHEMA(reason_report), on_reason},
    {SCHEMA(threshold_report), threshold_take_report},
    {SCHEMA(stranded_report), retries_stranded},
    {SCHEMA(estimates_report), forecast_update},
    {SCHEMA(placed_report), reservation_placed},
};

void scheduler_report(struct server *server, const struct message *message)
{
    struct error err = {.text = "it is unknown"};
    server->requests->scheduler_heard_ms = server->now_ms;
    server->requests->scheduler_silent = false;
    for (size_t i = 0; i < COUNT_OF(reports); i++) {
        if (text_equal(message->op, reports[i].schema->op) &&
            schema_check(reports[i].schema, message->body, &err)) {
            reports[i].take(server, message->body);
            return;
        }
    }
    log_line("hanging up on the scheduler for its %.80s: %s", message->op, err.text);
    peer_hang_up(server, server->scheduler);
}
