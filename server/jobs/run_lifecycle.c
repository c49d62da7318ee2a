#include "server/jobs/run_lifecycle.h"

#include <assert.h>
#include <utlist.h>

#include "common/base/intern.h"
#include "common/base/log.h"
#include "common/proto/protocol.h"
#include "server/admit/walltime.h"
#include "server/jobs/fallbacks.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/paths.h"
#include "server/jobs/restore_holds.h"
#include "server/jobs/retries.h"
#include "server/jobs/threshold.h"
#include "server/limits/limits.h"
#include "server/limits/whole_nodes.h"
#include "server/model/bill.h"
#include "server/model/holds.h"
#include "server/model/preemption.h"
#include "server/model/queue_books.h"
#include "server/store/journal.h"

enum {
    /* A job that keeps losing its runs may be the cause of that. */
    MAX_RUNS = 21,
    PATIENCE_MS = 10000,
    SECRET_BYTES = 16,
};

static bool holds_resources(const struct run *run)
{
    return run_is_active(run) && run->state != RUN_SUSPENDED;
}

static void occupy(struct server *server, struct run *run, bool keep_slots)
{
    vnodes_take_slots(server, run, keep_slots);
    DL_APPEND(server->active_runs, run);
}

static void book(struct server *server, struct run *run, int sign)
{
    vnodes_book(server, run, NULL, sign);
    queue_book(server, run, sign);
    if (run->state == RUN_SUSPENDED)
        limits_count_run(server, run, sign);
    if (run_waits_to_resume(run))
        server->preemptions->resuming += (size_t)sign;
}

void run_count_quietly(struct server *server, const struct run *run, int sign)
{
    vnodes_book(server, run, NULL, sign);
    limits_count_run(server, run, sign);
}

/* The one function that changes a run's state. Bookings and counts move with it. */
static void advance(struct server *server, struct run *run, enum run_transition transition)
{
    bool was_active = run_is_active(run), held = holds_resources(run);
    if (was_active && transition != RUN_CONFIRM)
        book(server, run, -1);
    job_count_run(run, -1);
    bool allowed = run_next_state(run->state, transition, &run->state);
    assert(allowed);
    job_count_run(run, 1);

    if (run->maintenance && run->state != RUN_SUSPENDED) {
        run->maintenance = false;
        vnodes_maintain(server, run, -1);
    }
    if (run_is_active(run) && transition != RUN_CONFIRM)
        book(server, run, 1);
    if (held != holds_resources(run))
        emit(server, EVENT_RUN_BOOKED, .job = run->job, .run = run, .number = held ? -1 : 1);
    if (was_active && !run_is_active(run)) {
        vnodes_free_slots(server, run);
        DL_DELETE(server->active_runs, run);
    } else if (!was_active && run_is_active(run)) {
        occupy(server, run, false);
    }
    if (transition != RUN_CONFIRM && (was_active || run_is_active(run)))
        emit_run(server, EVENT_RUN_CHANGED, run);
    if (!run_is_active(run))
        preemption_conclude(run);
    journal_run(server, run);
}

void run_restore(struct server *server, struct run *run)
{
    occupy(server, run, true);
    book(server, run, 1);
    if (run->maintenance)
        vnodes_maintain(server, run, 1);
    run_await_hosts(server, run);
}

void run_vacate(struct server *server, struct run *run, struct host *host)
{
    if (run_is_active(run))
        vnodes_book(server, run, host, -1);
    vec_each(site, &run->sites)
        site->vacated = site->vacated || site_is_on(site, host);
    emit(server, EVENT_RUN_LEFT_HOST, .job = run->job, .run = run, .host = host);
    journal_run(server, run);
}

void run_reshape(struct server *server, struct run *run, struct shape *shape)
{
    struct shape *old = run->shape;
    if (holds_resources(run))
        emit(server, EVENT_RUN_BOOKED, .job = run->job, .run = run, .number = -1);
    queue_book(server, run, -1);
    run->shape = whole_nodes_keep(server, shape, old);
    queue_book(server, run, 1);
    if (holds_resources(run))
        emit(server, EVENT_RUN_BOOKED, .job = run->job, .run = run, .number = 1);
    emit_run(server, EVENT_RUN_CHANGED, run);
    shape_release(server, old);
}

static void clear_results(struct server *server, struct run *run)
{
    const char **texts[] = {&run->boot_id, &run->jobdir, &run->home, &run->exceeded, &run->note};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        intern_assign(texts[i], NULL);
    run_clear_sites(run);
    shape_release(server, run->shape);
    run->shape = NULL;
    run->action = ACTION_NONE;
    run->forced = run->order_sent = run->in_doubt = false;
    run->started = run->ended = run->session = run->exit_status = 0;
    run->usage = (struct usage){0};
    run->hook_ask = 0;
    run->vetted = false;
    props_free(&run->measured);
}

static bool spans_hosts(const struct server *server, const struct run *run)
{
    const struct host *first = run_first_host(server, run);
    vec_each(site, &run->sites)
        if (!site_is_on(site, first))
            return true;
    return false;
}

/* Gives a run that has just got its sites its parts, if it needs any. */
static void run_hosts_create(struct server *server, struct run *run)
{
    if (!spans_hosts(server, run))
        return;
    AUTO_FREE char *secret = text_random_hex(SECRET_BYTES);
    AUTO_FREE char *tag = text_random_hex(TAG_BYTES);
    run->hosts = NEW(struct run_hosts);
    run->hosts->secret = intern(secret);
    run->hosts->tag = intern(tag);
    vec_each(site, &run->sites) {
        const struct host *host = site_host(server, site);
        if (run_host_find(run, host->name))
            continue;
        struct run_host *part = run_host_add(run->hosts, host->name);
        part->state = run_host_is_sister(run, part) ? HOST_ORDERED : HOST_WAITING;
        part->boot_id = intern(host->boot_id);
    }
}

static struct run *place(struct server *server, struct job *job, int64_t index,
                         struct member *member, struct vnode *const *vnodes, int64_t walltime)
{
    struct run *run = job_run(job, index);
    if (!run) {
        run = NEW(struct run);
        run->index = index;
        run->holds = job->array ? subjob_holds(job, index, NULL) : 0;
        job_add_run(job, run);
    }
    if (job->array)
        array_remove(job, index);
    run->number++;
    /* An earlier job may have delivered in this very millisecond. */
    if (!job_ever_ran(job) && !job->active_runs)
        job->first_order_ms = server->now_ms + 1;
    run->member = member->number;
    struct shape *timed = shape_for_run(server, member->shape, walltime);
    run->shape = whole_nodes_shape(server, timed, vnodes);
    shape_release(server, timed);
    run->started = server_now(server);
    int64_t chunks = select_chunk_count(shape_chunks(server, run->shape));
    for (int64_t i = 0; i < chunks; i++)
        vec_push(&run->sites, (struct site){.vnode = intern(vnodes[i]->object.name)});
    emit_run(server, EVENT_RUN_PLACED, run);
    return run;
}

static void order(struct server *server, struct run *run)
{
    struct job *job = run->job;
    intern_assign(&run->boot_id, run_first_host(server, run)->boot_id);
    run_hosts_create(server, run);
    advance(server, run, RUN_ORDER);
    job_refresh(server, job);
    emit_run(server, EVENT_RUN_ORDERED, run);
    if (run->hosts && run_silent_host(server, run))
        run_await_hosts(server, run);
    if (!job->array || !job->array->begun)
        emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = INDEX_NONE);
}

void run_order(struct server *server, struct job *job, int64_t index, struct member *member,
               struct vnode *const *vnodes, int64_t walltime)
{
    order(server, place(server, job, index, member, vnodes, walltime));
}

struct run *run_keep_place(struct server *server, struct job *job, int64_t index,
                           struct member *member, struct vnode *const *vnodes, int64_t walltime)
{
    struct run *run = place(server, job, index, member, vnodes, walltime);
    run->kept = NEW(struct kept_place);
    advance(server, run, RUN_KEEP_PLACE);
    job_refresh(server, job);
    return run;
}

void run_order_kept(struct server *server, struct run *run)
{
    run_clear_kept_place(run);
    run->started = server_now(server);
    /* It gets the numbers that its victims have left. */
    vnodes_free_slots(server, run);
    vnodes_take_slots(server, run, false);
    order(server, run);
}

static void choose_winner(struct server *server, struct job *job, int number)
{
    job->winner = number;
    if (job_keeps_members(server, job, job_member(job, number)))
        return;
    vec_each(member, &job->members) {
        if (member->number == number || member->state != MEMBER_IN_PLAY ||
            member_is_in_reserve(job, member))
            continue;
        if (member->number < number)
            intern_assign(&member->last_reason, member_is_under_threshold(server, member)
                                                    ? UNDER_THRESHOLD
                                                    : member->shape->reason);
        member_delete(server, job, member, MEMBER_LOST);
    }
}

void run_confirm(struct server *server, struct run *run)
{
    struct job *job = run->job;
    bool begins_array = job->array && !job->array->begun;
    advance(server, run, RUN_CONFIRM);
    /* Only now, so that a qrun that comes to nothing changes nothing. */
    subjob_forget_holds(run);
    if (run->preemption && !run->preemption->under_way)
        preemption_forget_cause(run->preemption);
    if (!job->array)
        job_set_attribute(job, JOB_EXECUTION_TIME, NULL);

    run->ever_ran = job_member(job, run->member)->ran = true;
    if (begins_array) {
        job->array->begun = run->started;
        emit(server, EVENT_ARRAY_BEGUN, .job = job);
    }
    emit_run(server, EVENT_RUN_STARTED, run);
    if (!job->array)
        choose_winner(server, job, run->member);
    job_refresh(server, job);
    emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = run->index);
    if (begins_array)
        emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = INDEX_NONE);
}

static void conclude(struct server *server, struct run *run)
{
    struct job *job = run->job;
    if (!run->ended)
        run->ended = server_now(server);
    advance(server, run, RUN_END);
    if (job->array) {
        job->array->failed = job->array->failed || run->exit_status != 0 ||
                             (run->action == ACTION_DELETE && job->ending == ENDING_NATURAL);
        journal_retire(server, NULL, run);
        emit_run(server, EVENT_SUBJOB_FINISHED, run);
    }
}

void run_discard(struct server *server, struct run *run, const char *by)
{
    run->action = ACTION_DELETE;
    run->exit_status = EXIT_STATUS_NEVER_RAN;
    intern_assign(&run->deleted_by, by);
    conclude(server, run);
}

/* Pins the run to the member that follows, or with 0 to none. */
static void choose_next_member(struct server *server, struct run *run)
{
    struct job *job = run->job;
    struct member *member = job_member(job, run->member);
    const struct earlier_run *failure = run_fresh_failure(run);
    if (!failure && run->ever_ran && !job_keeps_members(server, job, member))
        return;
    run->member = failure ? failure->next : 0;
    if (run->member && !job->array && member->state == MEMBER_IN_PLAY)
        member_delete(server, job, member, MEMBER_SUPERSEDED);
}

static void requeue(struct server *server, struct run *run)
{
    struct job *job = run->job;
    bool deleted = run->action == ACTION_DELETE;
    if (run_is_active(run))
        advance(server, run, RUN_REQUEUE);
    choose_next_member(server, run);
    clear_results(server, run);
    if (deleted && job->array)
        run_discard(server, run, run->deleted_by);
    /* The plans for an array's other subjobs still stand. */
    (job->array && !job_holds(job) ? job_refresh : job_revise)(server, job);
    emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = INDEX_NONE);
}

void run_withdraw(struct server *server, struct run *run)
{
    struct run_hosts *hosts = run->hosts;
    run->hosts = NULL;
    run->number--;
    requeue(server, run);
    run_hosts_free(hosts);
}

void run_fail(struct server *server, struct run *run, enum start_failure failure, const char *why)
{
    struct job *job = run->job;
    AUTO_FREE char *id = job_id(server, job, run->index);
    log_line("job %s did not start on %s: %s", id, run->sites.items[0].vnode, why);
    if (!run_is_starting(run)) {
        run->exit_status = EXIT_STATUS_RERUN;
        emit_run(server, EVENT_RUN_RERUN, run);
    }
    run->failed_starts++;
    if (run->action == ACTION_NONE && failure == FAILURE_JOB) {
        AUTO_FREE char *comment = xasprintf("Job held: %s", why);
        job_hold(job, HOLD_USER, comment);
        emit_run(server, EVENT_RUN_GIVEN_UP, run);
    } else if (run->action == ACTION_NONE) {
        retries_check(server, run);
    }
    requeue(server, run);
}

static void end_for_good(struct server *server, struct run *run)
{
    conclude(server, run);
    emit_run(server, EVENT_RUN_ENDED, run);
    job_refresh(server, run->job);
}

void run_end(struct server *server, struct run *run)
{
    bool lost = run->exit_status == EXIT_STATUS_LOST, recovers = fallback_choose(server, run);
    if (run->action == ACTION_RERUN) {
        run->exit_status = EXIT_STATUS_RERUN;
        if (run_preemption(run)->method == PREEMPT_REQUEUE)
            run->preemption->requeues++;
    } else if (!recovers) {
        end_for_good(server, run);
        return;
    } else if (run->preemption) { /* it ended by itself before the order took effect */
        preemption_forget_cause(run->preemption);
    }
    if (run_awaits_growth(run)) {
        advance(server, run, RUN_REQUEUE);
        job_refresh(server, run->job);
        return;
    }
    run->lost = lost;
    emit_run(server, EVENT_RUN_RERUN, run);
    run->lost = false;
    requeue(server, run);
}

void run_retry_with(struct server *server, struct run *run, const struct member *copy)
{
    run->recovery->runs.items[run->recovery->runs.count - 1].next = copy->number;
    emit_run(server, EVENT_RUN_RERUN, run);
    bill_free(run->bill);
    run->bill = NULL;
    journal_run(server, run);
    requeue(server, run);
    emit_run(server, EVENT_JOB_AVOIDS, run);
}

void run_end_without_retry(struct server *server, struct run *run)
{
    run->recovery->runs.count--;
    end_for_good(server, run);
}

/* Those of its runs that may have been lost. */
static int64_t unexplained_runs(const struct run *run)
{
    int64_t count = run->number - run->failed_starts - run_preemption(run)->requeues;
    for (size_t i = 0; run->recovery && i < run->recovery->runs.count; i++)
        count -= run->recovery->runs.items[i].cause != RETRY_PREEMPT;
    return count;
}

void run_lose(struct server *server, struct run *run)
{
    /* Its true end may be in the accounting log already. */
    if (restore_doubts_run(server, run)) {
        requeue(server, run);
        return;
    }
    /* No order leaves before it is stored as vetted. */
    if (run->state == RUN_PREEMPTING || (run->state == RUN_ORDERED && !run->vetted)) {
        run_withdraw(server, run);
        return;
    }
    if (run->state == RUN_ORDERED)
        run_confirm(server, run);
    run->exit_status = run->action == ACTION_DELETE ? EXIT_STATUS_NEVER_RAN : EXIT_STATUS_LOST;
    if (run->action == ACTION_NONE && is_true(job_attribute(run->job, JOB_RERUNABLE))) {
        run->action = ACTION_RERUN;
        if (unexplained_runs(run) >= MAX_RUNS)
            run_hold(server, run, HOLD_SYSTEM, "Job held: too many of its runs were lost");
    }
    const struct host *host = run_first_host(server, run);
    if (run->action != ACTION_RERUN && host && !host->agent)
        run_note_late_output(server, run);
    run_end(server, run);
}

const char *released_on_suspension(const struct server *server)
{
    return server_setting(server, "restrict_res_to_release_on_suspend");
}

int64_t run_kill_delay(const struct server *server, const struct run *run)
{
    const char *delay = object_value(&queue_find(server, run->shape->queue)->object, "kill_delay");
    return delay ? value_amount(TYPE_LONG, delay) : DEFAULT_KILL_DELAY;
}

void run_set_resumes(struct server *server, struct run *run, bool resumes)
{
    book(server, run, -1);
    preemption_of(run)->resumes = resumes;
    book(server, run, 1);
    emit_run(server, EVENT_RUN_CHANGED, run);
    journal_run(server, run);
}

void run_suspend(struct server *server, struct run *run, enum suspension kind)
{
    struct preemption *terms = preemption_of(run);
    if (kind != SUSPENDED_BY_PREEMPTION) {
        preemption_forget_cause(terms);
        intern_assign(&terms->released, released_on_suspension(server));
    }
    terms->under_way = terms->held_back = terms->overdue = false;
    terms->resumes = kind == SUSPENDED_BY_PREEMPTION;
    terms->suspended_at = server_now(server);
    advance(server, run, RUN_SUSPEND);
    run->maintenance = kind == SUSPENDED_FOR_MAINTENANCE;
    if (run->maintenance)
        vnodes_maintain(server, run, 1);
    emit_run(server, EVENT_RUN_SUSPENDED, run);
    job_refresh(server, run->job);
}

void run_resume(struct server *server, struct run *run)
{
    struct preemption *terms = preemption_of(run);
    terms->paused = run_paused(run, server_now(server));
    terms->suspended_at = 0;
    advance(server, run, RUN_RESUME);
    intern_assign(&terms->released, NULL);
    emit_run(server, EVENT_RUN_RESUMED, run);
    job_refresh(server, run->job);
}

void run_await_hosts(struct server *server, struct run *run)
{
    struct run_hosts *hosts = run->hosts;
    if (!hosts || hosts->launched || hosts->patient_until_ms)
        return;
    hosts->patient_until_ms = server->now_ms + PATIENCE_MS;
    timers_add(&server->timers, (struct timer){hosts->patient_until_ms, run->job->id, run->index});
}
