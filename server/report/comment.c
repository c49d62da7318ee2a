#include "server/report/comment.h"

#include <inttypes.h>

#include "common/base/time_text.h"
#include "common/pbs/duration.h"
#include "server/admit/payment.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/retries.h"
#include "server/jobs/threshold.h"
#include "server/limits/limits.h"
#include "server/limits/reservation_limits.h"
#include "server/model/ends.h"
#include "server/model/recovery.h"
#include "server/report/depend_words.h"
#include "server/report/fallback_words.h"
#include "server/report/preemption_words.h"

char *run_exec_host(struct server *server, const struct run *run)
{
    struct buf out = {0};
    const select_spec *chunks = shape_chunks(server, run->shape);
    const struct site *site = run->sites.items;
    vec_each(chunk, chunks) {
        int64_t ncpus = chunk_amount(chunk, "ncpus");
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            buf_separate(&out, "+");
            buf_printf(&out, "%s/%zu", site->vnode, site->slot);
            if (ncpus != 1)
                buf_printf(&out, "*%" PRId64, ncpus);
        }
    }
    return buf_take(&out);
}

/* `only` is NULL for all, or as for resource_is_released. */
static void add_consumables(struct buf *out, const struct chunk *chunk, const char *only)
{
    vec_each(need, &chunk->needs) {
        if (!need->resource || !resource_is_consumable(need->resource) ||
            (only && !resource_is_released(need->name, only)))
            continue;
        AUTO_FREE char *amount = format_booked(need->resource, need->amount);
        buf_printf(out, ":%s=%s", need->name, amount);
    }
}

static char *format_chunks(struct server *server, const struct run *run, const char *only)
{
    struct buf out = {0};
    const select_spec *chunks = shape_chunks(server, run->shape);
    const struct site *site = run->sites.items;
    vec_each(chunk, chunks) {
        AUTO_BUF struct buf amounts = {0};
        add_consumables(&amounts, chunk, only);
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            buf_separate(&out, "+");
            buf_printf(&out, "(%s%s)", site->vnode, buf_text(&amounts));
        }
    }
    return buf_take(&out);
}

char *run_exec_vnode(struct server *server, const struct run *run)
{
    return format_chunks(server, run, NULL);
}

char *run_resources_released(struct server *server, const struct run *run)
{
    const char *released = run_preemption(run)->released;
    return released && run->state == RUN_SUSPENDED ? format_chunks(server, run, released) : NULL;
}

char *format_placement(struct server *server, struct shape *shape, const strings *nodes)
{
    struct run plan = {.shape = shape};
    if ((int64_t)nodes->count != select_chunk_count(shape_chunks(server, shape)))
        return NULL;
    vec_each(name, nodes)
        vec_push(&plan.sites, (struct site){.vnode = *name});
    char *text = plan.sites.items ? run_exec_vnode(server, &plan) : NULL;
    vec_free(&plan.sites);
    return text;
}

char *format_ctime(int64_t time)
{
    return xstrdup(time_format("%a %b %e %H:%M:%S %Y", time).text);
}

static void add_day_and_time(struct buf *out, int64_t time)
{
    buf_add_text(out, time_format("%a %b %d at %H:%M", time).text);
}

/* The words come first, since scripts look for PBS's phrases at the end. */
static void add_outcome(struct buf *out, const struct run *run)
{
    if (run->action != ACTION_DELETE && !end_status_is_plain(run->exit_status))
        buf_printf(out, ", was %s", end_words_of(end_of_run(run)).text);
    if (run->action == ACTION_DELETE && run->deleted_by)
        buf_printf(out, " and terminated by %s", run->deleted_by);
    else if (run->action == ACTION_DELETE)
        buf_add_text(out, " and terminated");
    else if (run->exceeded)
        buf_printf(out, " and exceeded resource %s", run->exceeded);
    else
        buf_add_text(out, run->exit_status ? " and failed" : " and finished");
    if (run->note)
        buf_printf(out, "; %s", run->note);
}

static char *run_comment(struct server *server, const struct run *run)
{
    struct buf out = {0};
    if (run->state == RUN_PREEMPTING) {
        AUTO_FREE char *awaited = preemptor_awaited_phrase(server, run);
        return xasprintf("Not Running: Waiting for %s", awaited);
    }
    AUTO_FREE char *vnodes = run_exec_vnode(server, run);
    buf_add_text(&out, "Job run at ");
    add_day_and_time(&out, run->started);
    buf_printf(&out, " on %s", vnodes);
    if (run->state == RUN_ENDED)
        add_outcome(&out, run);
    else if (run_silent_host(server, run))
        buf_printf(&out, "; node %s is down%s", run_silent_host(server, run),
                   run->action ? ", and the job will be stopped when it returns" : "");
    preemption_add_remarks(&out, run);
    return buf_take(&out);
}

char *job_trouble(const struct server *server, const struct job *job)
{
    for (const struct run *run = job->runs; run && job->waiting_runs; run = run->hh.next) {
        AUTO_FREE char *comment = retries_comment(run);
        AUTO_FREE char *id = comment && job->array ? job_id(server, job, run->index) : NULL;
        if (comment)
            return id ? xasprintf("Subjob %s: %s", id, comment) : xstrdup(comment);
    }
    return NULL;
}

/* NULL unless its budget is in the way. A set must be judged by its other members too. */
static char *payment_reason(struct server *server, const struct job *job,
                            const struct member *member)
{
    struct payment payment = payment_for(server, job, member->shape);
    AUTO_FREE char *obstacle = payment_obstacle(server, &payment);
    bool hopeless = job_is_set(job) && payment.verdict <= PAYER_CANNOT_PAY;
    return obstacle ? xasprintf("%s: %s", hopeless ? "Can Never Run" : "Not Running", obstacle)
                    : NULL;
}

static const struct run *first_waiting_run(const struct job *job)
{
    const struct run *run = job->waiting_runs ? job->runs : NULL;
    while (run && run->state != RUN_WAITING)
        run = run->hh.next;
    return run;
}

/* NULL unless some subjobs wait, and the budget stops every member that the next may use. */
static char *array_payment_reason(struct server *server, const struct job *job)
{
    const struct run *requeued = first_waiting_run(job);
    char *reason = NULL;
    if (!requeued && !job->array->remaining.count)
        return NULL;
    vec_each(member, &job->members) {
        if (member->state != MEMBER_IN_PLAY || !member_has_turn(server, job, requeued, member))
            continue;
        free(reason);
        if (!(reason = payment_reason(server, job, member)))
            break;
    }
    return reason;
}

static char *array_comment(struct server *server, const struct job *job)
{
    struct buf out = {0};
    AUTO_FREE char *trouble = job_trouble(server, job);
    if (!trouble && !job->finished)
        trouble = array_payment_reason(server, job);
    if (!trouble)
        trouble = dependency_comment(server, job);
    buf_add_text(&out, "Job Array Began at ");
    add_day_and_time(&out, job->array->begun);
    if (job->finished)
        buf_add_text(&out, job->ending != ENDING_NATURAL ? " and terminated"
                           : job->exit_status            ? " and failed"
                                                         : " and finished");
    if (trouble)
        buf_printf(&out, "; %s", trouble);
    return buf_take(&out);
}

static char *waiting_reason(struct server *server, const struct job *job,
                            const struct member *member)
{
    const struct queue *queue = queue_find(server, member->shape->queue);
    if (queue_routes(queue))
        return xasprintf(is_true(object_value(&queue->object, "started"))
                             ? "Not Running: no destination of routing queue %s accepts the job"
                             : "Not Running: routing queue %s is not started",
                         queue->object.name);
    char *unpaid = payment_reason(server, job, member);
    if (unpaid)
        return unpaid;
    if (!member_is_ready(server, job, NULL, member))
        return xasprintf("Not Running: out of play until the job has been eligible for %s",
                         duration_format(member->after).text);
    if (member_is_under_threshold(server, member))
        return xstrdup(UNDER_THRESHOLD);
    struct limit_breach breach;
    if (!is_true(object_value(&queue->object, "started")) ||
        (limits_have_room(server, LIMIT_RUN, job, member->shape, &breach) &&
         reservations_leave_room(server, job, member->shape, &breach)))
        return xstrdup(member->shape->reason);
    AUTO_FREE char *phrase = limit_breach_phrase(&breach);
    /* PBS has no other opening for a limit, but a set must be judged by its other members. */
    bool hopeless = job_is_set(job) && breach.wanted > breach.limit;
    return xasprintf("%s: %s", hopeless ? "Can Never Run" : "Not Running", phrase);
}

/* A set is only as stuck as its most hopeful member. */
static char *job_waiting_reason(struct server *server, const struct job *job)
{
    char *first = NULL;
    vec_each(member, &job->members) {
        if (member->state != MEMBER_IN_PLAY || !member_has_turn(server, job, NULL, member))
            continue;
        char *reason = waiting_reason(server, job, member);
        if (!reason || !text_starts_with(reason, "Can Never Run")) {
            free(first);
            return reason;
        }
        if (first)
            free(reason);
        else
            first = reason;
    }
    return first;
}

static char *plain_comment(struct server *server, const struct job *job, int64_t index,
                           const struct run *run)
{
    const char *stored = index < 0 ? job_attribute(job, JOB_COMMENT) : NULL;
    if (run_awaits_growth(run))
        return xstrdup("Not Running: a larger request is being admitted");
    if (run && run->sites.count && (!stored || run->state == RUN_ENDED))
        return run_comment(server, run);
    if (index >= 0) {
        char *trouble = retries_comment(run);
        return trouble ? trouble : subjob_wait_comment(server, job, index);
    }
    if (job->array && job->array->begun && (!stored || job->finished))
        return array_comment(server, job);
    if (stored && run_is_under_way(run)) {
        struct buf out = {0};
        buf_add_text(&out, stored);
        preemption_add_remarks(&out, run);
        return buf_take(&out);
    }
    if (stored)
        return xasprintf("%s%s", stored,
                         job->ending == ENDING_DELETED && job->finished ? " and terminated" : "");
    if (job->state != JOB_QUEUED)
        return job->state == JOB_HELD ? dependency_comment(server, job) : NULL;
    if (job->array && !array_startable(job)->count && !job->waiting_runs &&
        job->array->remaining.count)
        return xstrdup("Not Running: each of its subjobs that wait is held");
    char *trouble = job_trouble(server, job);
    return trouble ? trouble : job_waiting_reason(server, job);
}

char *job_comment(struct server *server, const struct job *job, int64_t index,
                  const struct run *run)
{
    AUTO_FREE char *comment = plain_comment(server, job, index, run);
    AUTO_FREE char *fate = run && !run->sites.count ? preemption_phrase(run) : NULL;
    AUTO_FREE char *failure = run && run->state == RUN_WAITING ? last_failure_phrase(run) : NULL;
    if (!fate && failure)
        return xasprintf("%s; %s", comment ? comment : "Not Running: it waits for another run",
                         failure);
    if (!fate)
        return xstrdup(comment);
    return comment ? xasprintf("%s; it was %s", comment, fate) : xasprintf("Job %s", fate);
}

void comment_on_event(struct server *server, const struct event *event)
{
    struct job *job = event->job;
    if (event->kind != EVENT_JOB_UNSTARTED || job->state != JOB_QUEUED ||
        job_attribute(job, JOB_COMMENT))
        return;
    AUTO_FREE char *reason = job_waiting_reason(server, job);
    job_set_attribute(job, JOB_COMMENT, reason);
}

char *member_comment(struct server *server, const struct job *job, const struct member *member)
{
    const struct run *run = job->array ? NULL : job->runs;
    switch (member->state) {
    case MEMBER_LOST:
        return xasprintf("Member %d started%s%s", job->winner, member->last_reason ? "; " : "",
                         member->last_reason ? member->last_reason : "");
    case MEMBER_WITHDRAWN:
        return xstrdup(member->last_reason ? member->last_reason : "Deleted with qdel --member");
    case MEMBER_REPLACED:
        return xstrdup("Replaced with qalter");
    case MEMBER_UNUSED:
        return xstrdup(job->ending != ENDING_NATURAL ? "The job was deleted"
                       : member_is_fallback(member)  ? "No run needed it"
                                                     : "No subjob chose it");
    case MEMBER_SUPERSEDED:
        return NULL;
    default:
        break;
    }
    if (!member_has_turn(server, job, NULL, member))
        return NULL;
    if (run && run->sites.count)
        return run->member == member->number
                   ? run_comment(server, run)
                   : xasprintf(run_is_starting(run) ? "Member %d is starting"
                                                    : "Set aside while member %d runs",
                               run->member);
    if (job->state == JOB_HELD || job->state == JOB_WAITING)
        return xstrdup(job->state == JOB_HELD ? "The job is held"
                                              : "The job waits for its execution time");
    bool waits = job->state == JOB_QUEUED || (job->state == JOB_BEGUN && job_startable(job, NULL));
    return waits ? waiting_reason(server, job, member) : NULL;
}

char *reservation_nodes(struct server *server, const struct reservation *reservation)
{
    if (reservation->shape)
        return format_placement(server, reservation->shape, &reservation->nodes);
    AUTO_FREE char *names = strings_join(&reservation->nodes, ")+(");
    return xasprintf("(%s)", names);
}
