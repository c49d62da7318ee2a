#include "server/jobs/delete.h"

#include "common/base/intern.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_hosts.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/recovery.h"
#include "server/store/journal.h"

enum {
    /* More subjobs than this that are deleted before they start share one record. */
    MAX_ACCOUNTED_SINGLY = 100,
};

static void delete_run(struct server *server, struct run *run, const char *by, bool force)
{
    if (run_is_active(run)) {
        run_stop(server, run, ACTION_DELETE, by, force);
    } else if (run_awaits_growth(run)) {
        run->action = ACTION_DELETE;
        intern_assign(&run->deleted_by, by);
        run_end_without_retry(server, run);
    } else if (run->state == RUN_WAITING && run->index >= 0) {
        run_discard(server, run, by);
    }
}

/* The deletion of a whole array has one record for all its subjobs. */
static void stop_subjob(struct server *server, struct job *job, int64_t index,
                        const struct stopping *how)
{
    struct run *run = job_run(job, index);
    if (!run || run->state == RUN_ENDED)
        return;
    if (how->action == ACTION_RERUN) {
        if (run_is_under_way(run) && run->action != ACTION_DELETE)
            run_stop(server, run, ACTION_RERUN, NULL, how->force);
        return;
    }
    if (job->ending == ENDING_NATURAL && run->action != ACTION_DELETE)
        emit(server, EVENT_JOB_DELETED, .job = job, .index = index, .by = how->by);
    delete_run(server, run, how->by, how->force);
}

static void end_stopping(struct server *server, struct job *job)
{
    if (job->array->stopping)
        slices_drop(server, &job->array->stopping->work);
    stopping_free(job->array->stopping);
    job->array->stopping = NULL;
}

static bool stop_next(struct server *server, struct work *work)
{
    struct stopping *stopping = CONTAINER_OF(work, struct stopping, work);
    struct job *job = stopping->job;
    int64_t index = rangeset_next(&stopping->left, -1);
    if (rangeset_remove(&stopping->left, index))
        stop_subjob(server, job, index, stopping);
    /* Its node's report of the end follows, and perhaps another start. */
    slice_spend(server, 2 * (int64_t)COST_OF_CHANGE);
    job_refresh(server, job);
    if (stopping->left.count && !job->finished)
        return true;
    end_stopping(server, job);
    return false;
}

void stopping_resume(struct server *server, struct job *job)
{
    struct stopping *stopping = job->array ? job->array->stopping : NULL;
    if (!stopping)
        return;
    stopping->job = job;
    slices_add(server, &stopping->work, stop_next, job->owner.user);
}

void subjobs_stop(struct server *server, struct job *job, const rangeset *indices,
                  enum pending_action action, const char *by, bool force)
{
    struct stopping how = {.action = action, .by = by, .force = force};
    if (job->array->stopping || rangeset_size(indices) * COST_OF_CHANGE <= server->slices->size) {
        for (int64_t index = -1; (index = rangeset_next(indices, index)) >= 0;)
            stop_subjob(server, job, index, &how);
        return;
    }
    how.left = rangeset_copy(indices);
    how.by = intern(by);
    job->array->stopping = NEW(struct stopping);
    *job->array->stopping = how;
    stopping_resume(server, job);
    journal_job(server, job);
}

/* It takes the place of whatever was being done to some of them. */
static void delete_all_subjobs(struct server *server, struct job *job, const char *by, bool force)
{
    struct array *array = job->array;
    AUTO_RANGESET rangeset dropped = array->remaining;
    array->remaining = (rangeset){0};
    waits_forget(array->waits, &dropped);
    array->failed = array->failed || dropped.count;
    if (dropped.count)
        emit(server, EVENT_SUBJOBS_DROPPED, .job = job, .indices = &dropped);
    AUTO_RANGESET rangeset live = job_live_subjobs(job, NULL);
    if (!array->stopping) {
        subjobs_stop(server, job, &live, ACTION_DELETE, by, force);
        return;
    }
    rangeset_free(&array->stopping->left);
    array->stopping->left = rangeset_copy(&live);
    array->stopping->force =
        force || (array->stopping->force && array->stopping->action == ACTION_DELETE);
    array->stopping->action = ACTION_DELETE;
    intern_assign(&array->stopping->by, by);
}

void job_delete(struct server *server, struct job *job, const char *by, bool force)
{
    if (job->ending == ENDING_NATURAL) {
        job->ending = ENDING_DELETED;
        intern_assign(&job->deleted_by, by);
        emit(server, EVENT_JOB_DELETED, .job = job, .index = INDEX_NONE, .by = by);
    }
    if (job->array)
        delete_all_subjobs(server, job, by, force);
    else if (job->runs)
        delete_run(server, job->runs, by, force);
    job_revise(server, job);
}

static void check_first_success(struct server *server, struct job *job, const struct run *run)
{
    if (run->exit_status != 0 || run->action != ACTION_NONE || !job_criteria(job).first_success ||
        job->array->succeeded || job->ending != ENDING_NATURAL)
        return;
    AUTO_FREE char *by = xasprintf("Server@%s", server->host);
    job->array->succeeded = true;
    delete_all_subjobs(server, job, by, false);
}

void delete_on_event(struct server *server, const struct event *event)
{
    struct job *job = event->job;
    if (!job || !job->array)
        return;
    struct stopping *stopping = job->array->stopping;
    if (event->kind == EVENT_RUN_ENDED)
        check_first_success(server, job, event->run);
    /* Its own step ends it otherwise. */
    if (stopping && event->kind == EVENT_JOB_FINISHED && work_is_queued(&stopping->work))
        end_stopping(server, job);
    /* This is not the run that was meant. */
    if (stopping && event->kind == EVENT_RUN_PLACED && stopping->action == ACTION_RERUN)
        rangeset_remove(&stopping->left, event->run->index);
}

bool subjob_delete(struct server *server, struct job *job, int64_t index, const char *by,
                   bool force)
{
    struct run *run = job_run(job, index);
    if (run ? run->state == RUN_ENDED : !array_remove(job, index))
        return false;
    if (!run || run->action != ACTION_DELETE)
        emit(server, EVENT_JOB_DELETED, .job = job, .index = index, .by = by);
    job->array->failed = true;
    if (run)
        delete_run(server, run, by, force);
    else
        emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = index);
    return true;
}

bool fresh_subjobs_delete(struct server *server, struct job *job, const rangeset *named,
                          const char *by)
{
    AUTO_RANGESET rangeset taken = array_take(job, named);
    if (taken.count == 0)
        return false;
    if (rangeset_size(&taken) > MAX_ACCOUNTED_SINGLY)
        emit(server, EVENT_JOB_DELETED, .job = job, .indices = named, .by = by);
    else
        for (int64_t index = -1; (index = rangeset_next(&taken, index)) >= 0;)
            emit(server, EVENT_JOB_DELETED, .job = job, .index = index, .by = by);
    job->array->failed = true;
    emit(server, EVENT_SUBJOBS_DROPPED, .job = job, .indices = &taken);
    return true;
}

void job_abort(struct server *server, struct job *job, const char *why)
{
    job->ending = ENDING_ABORTED;
    job_set_attribute(job, JOB_COMMENT, why);
    emit(server, EVENT_JOB_ABORTED, .job = job, .text = why);
    job_delete(server, job, NULL, false);
}

void run_stop(struct server *server, struct run *run, enum pending_action action, const char *by,
              bool force)
{
    if (action > run->action) {
        run->action = action;
        intern_assign(&run->deleted_by, action == ACTION_DELETE ? by : NULL);
    }
    run->forced = run->forced || force;
    journal_run(server, run);
    const struct peer *agent = run->hosts ? NULL : run_first_host(server, run)->agent;
    if (run->state == RUN_PREEMPTING) {
        run_withdraw(server, run);
    } else if (run->hosts) {
        run_hosts_stop(server, run, force && action == ACTION_DELETE);
    } else if (agent && run->state == RUN_ORDERED && !run->order_sent) {
        run_fail(server, run, FAILURE_KILLED, "it was stopped first");
    } else if (agent) {
        emit_run(server, EVENT_RUN_STOPPING, run);
    } else if (force && action == ACTION_DELETE) {
        /* The agent kills what the server no longer knows when it returns. */
        intern_assign(&run->note, "its node could not be reached");
        run_lose(server, run);
    }
}
