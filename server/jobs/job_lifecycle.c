#include "server/jobs/job_lifecycle.h"

#include "server/admit/admission.h"
#include "server/jobs/eligibility.h"
#include "server/limits/budgets.h"
#include "server/model/holds.h"
#include "server/model/recovery.h"
#include "server/model/shape.h"
#include "server/store/journal.h"

static int64_t in_play_from_ms(const struct job *job, const struct member *member)
{
    int64_t from_ms = member->after && !member->ran ? job->eligible_ms + member->after * 1000 : 0;
    return from_ms > member->backoff_until_ms ? from_ms : member->backoff_until_ms;
}

bool member_is_open_to(const struct server *server, const struct job *job,
                       const struct run *requeued, const struct member *member)
{
    const struct member *pinned = requeued ? job_member(job, requeued->member) : NULL;
    if (pinned && pinned != member && pinned->state == MEMBER_IN_PLAY)
        return false;
    return member->state == MEMBER_IN_PLAY && member_has_turn(server, job, requeued, member) &&
           !queue_routes(queue_find(server, member->shape->queue)) &&
           budgets_admit_owner(server, job);
}

bool member_is_ready(const struct server *server, const struct job *job, const struct run *requeued,
                     const struct member *member)
{
    return !run_is_set_aside(requeued) && !subjob_awaits_deletion(requeued) &&
           !(requeued && subjob_is_awaiting(job, requeued->index)) &&
           member_is_open_to(server, job, requeued, member) &&
           in_play_from_ms(job, member) <= server->now_ms;
}

void job_set_timer(struct server *server, struct job *job)
{
    int64_t next_ms = job->state == JOB_WAITING ? job_execution_time(job) * 1000 : 0;
    vec_each(member, &job->members) {
        int64_t from_ms = job->eligible_ms ? in_play_from_ms(job, member) : 0;
        if (from_ms > server->now_ms)
            next_ms = sooner_ms(next_ms, from_ms);
    }
    if (next_ms && next_ms != job->lifecycle.wake_ms)
        timers_add(&server->timers, (struct timer){next_ms, job->id, INDEX_NONE});
    job->lifecycle.wake_ms = next_ms;
}

static void enter_state(struct server *server, struct job *job, enum job_state state)
{
    enum job_state before = job->state;
    if (job->lifecycle.counted_in)
        job->lifecycle.counted_in->counts[job->state]--;
    job->state = state;
    job->lifecycle.counted_in = NULL;
    if (state != JOB_FINISHED) {
        const struct run *run = job->array ? NULL : job->runs;
        job->lifecycle.counted_in = queue_find(server, job_shown_member(job, run)->shape->queue);
        job->lifecycle.counted_in->counts[state]++;
        if (state == JOB_HELD || state == JOB_WAITING)
            job->eligible_ms = 0;
        else if (!job->eligible_ms)
            job->eligible_ms = server->now_ms;
        eligibility_update(server, job, before == JOB_NEW);
        job_set_timer(server, job);
    }
    emit(server, EVENT_JOB_CHANGED, .job = job, .number = before);
}

void member_delete(struct server *server, struct job *job, struct member *member,
                   enum member_state state)
{
    member->state = state;
    emit(server, EVENT_MEMBER_DELETED, .job = job, .member = member);
}

static int64_t final_status(const struct job *job)
{
    if (!job_ever_ran(job) || (!job->array && job->runs->state != RUN_ENDED))
        return EXIT_STATUS_NEVER_RAN;
    return job->array ? job->array->failed && !job->array->succeeded : job->runs->exit_status;
}

static void finish(struct server *server, struct job *job)
{
    job->finished = server_now(server);
    job->exit_status = final_status(job);
    if (!job_ever_ran(job) && job->ending == ENDING_NATURAL)
        job->ending = ENDING_DELETED;
    vec_each(member, &job->members) {
        bool used = job->array ? member->ran : member->number == job->winner;
        if (job_is_set(job) && member->state == MEMBER_IN_PLAY && !used)
            member_delete(server, job, member,
                          job->winner && !member_is_fallback(member) ? MEMBER_LOST : MEMBER_UNUSED);
    }
    if (job->erased || !is_true(server_setting(server, "job_history_enable")))
        job_erase(server, job);
    journal_retire(server, job, NULL);
    emit(server, EVENT_JOB_FINISHED, .job = job);
}

static bool waits_for_route(const struct server *server, const struct job *job)
{
    if ((job->state != JOB_QUEUED && job->state != JOB_BEGUN) || job->ending != ENDING_NATURAL)
        return false;
    vec_each(member, &job->members)
        if (routing_queue_of(server, member))
            return true;
    return false;
}

/* Moves it on from its routing queue, or else notes in the backlog what it waits for. */
static void reroute(struct server *server, struct job *job)
{
    struct blockage blockage = {0};
    if (!waits_for_route(server, job)) {
        backlog_remove(server->backlog, job);
        return;
    }
    slice_spend(server, COST_OF_CHANGE);
    if (job_route(server, job, &blockage))
        job_revise(server, job);
    else
        backlog_put(server, job, &blockage);
    blockage_free(&blockage);
}

static bool route_next(struct server *server, UNUSED struct work *work)
{
    struct job *job = backlog_next(server);
    if (job)
        reroute(server, job);
    return job != NULL;
}

/* Any change to a job may leave room for another. */
static void follow_routes(struct server *server, struct job *job)
{
    reroute(server, job);
    server->backlog->changed = true;
    if (server->backlog->reckoned_in &&
        server->backlog->reckoned_in != server->config.cluster_edition)
        jobs_route(server);
    if (server->backlog->gates)
        slices_add(server, &server->backlog->routing, route_next, NULL);
}

void job_refresh(struct server *server, struct job *job)
{
    if (job->state == JOB_FINISHED)
        return;
    slice_spend(server, COST_OF_CHANGE + (int64_t)job->members.count);
    job_announce_holds(server, job);
    enum job_state state = job_due_state(job, server_now(server));
    if (state == JOB_FINISHED && job->state != JOB_NEW && !job_ever_ran(job))
        emit(server, EVENT_JOB_UNSTARTED, .job = job);
    if (state == JOB_QUEUED || state == JOB_BEGUN)
        job_route(server, job, NULL);
    job->modified = server_now(server);
    journal_job(server, job);
    enter_state(server, job, state);
    follow_routes(server, job);
    if (state == JOB_FINISHED)
        finish(server, job);
}

void job_revise(struct server *server, struct job *job)
{
    job->revision++;
    job_refresh(server, job);
}

void job_resume(struct server *server, struct job *job)
{
    job_announce_holds(server, job);
    enter_state(server, job, job_due_state(job, server_now(server)));
}

void job_erase(struct server *server, struct job *job)
{
    job->erased = true;
    if (job->finished)
        journal_row(server, TABLE_ERASED, (struct row){.numbers = {job->id}});
}

void jobs_route(struct server *server)
{
    AUTO_STRINGS strings routing = {0};
    server->backlog->reckoned_in = 0;
    each_object(queue, server, KIND_QUEUE)
        if (queue_routes((const struct queue *)queue))
            vec_push(&routing, xstrdup(queue->name));
    if (!routing.count)
        return;
    job_walk_narrow(&server->backlog->review, COLUMN_QUEUE, &routing);
    job_walk_begin(server, &server->backlog->review, reroute);
}
