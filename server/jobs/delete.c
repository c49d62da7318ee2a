#include "server/jobs/delete.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_hosts.h"
#include "server/jobs/run_lifecycle.h"
#include "server/store/journal.h"

enum {
    /* More subjobs than this that are deleted before they start share one record. */
    MAX_ACCOUNTED_SINGLY = 100,
};

static void delete_run(struct server *server, struct run *run, const char *by, bool force)
{
    if (run_is_active(run))
        run_stop(server, run, ACTION_DELETE, by, force);
    else if (run->state == RUN_WAITING && run->index >= 0)
        run_discard(server, run, by);
}

static void delete_work(struct server *server, struct job *job, const char *by, bool force)
{
    if (job->array) {
        job->array->failed = job->array->failed || job->array->remaining.count;
        rangeset_free(&job->array->remaining);
    }
    /* Those that wait go first, since the end of the last active run may finish the job. */
    for (int active = 0; active <= 1; active++)
        table_each(run, job->runs)
            if (run_is_active(run) == active)
                delete_run(server, run, by, force);
}

void job_delete(struct server *server, struct job *job, const char *by, bool force)
{
    if (job->ending == ENDING_NATURAL) {
        job->ending = ENDING_DELETED;
        intern_assign(&job->deleted_by, by);
        emit(server, EVENT_JOB_DELETED, .job = job, .index = INDEX_NONE, .by = by);
    }
    delete_work(server, job, by, force);
    job_revise(server, job);
}

void first_success_on_event(struct server *server, const struct event *event)
{
    struct job *job = event->job;
    if (event->kind != EVENT_RUN_ENDED || event->run->exit_status != 0 ||
        event->run->action != ACTION_NONE || !job_criteria(job).first_success ||
        job->array->succeeded || job->ending != ENDING_NATURAL)
        return;
    AUTO_FREE char *by = xasprintf("Server@%s", server->host);
    job->array->succeeded = true;
    table_each(run, job->runs)
        if (run->state != RUN_ENDED && run->action != ACTION_DELETE)
            emit(server, EVENT_JOB_DELETED, .job = job, .index = run->index, .by = by);
    delete_work(server, job, by, false);
}

bool subjob_delete(struct server *server, struct job *job, int64_t index, const char *by,
                   bool force)
{
    struct run *run = job_run(job, index);
    if (run ? run->state == RUN_ENDED : !rangeset_remove(&job->array->remaining, index))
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
    AUTO_RANGESET rangeset taken = rangeset_take(&job->array->remaining, named);
    if (taken.count == 0)
        return false;
    if (rangeset_size(&taken) > MAX_ACCOUNTED_SINGLY)
        emit(server, EVENT_JOB_DELETED, .job = job, .indices = named, .by = by);
    else
        for (int64_t index = -1; (index = rangeset_next(&taken, index)) >= 0;)
            emit(server, EVENT_JOB_DELETED, .job = job, .index = index, .by = by);
    job->array->failed = true;
    emit(server, EVENT_JOB_PROGRESSED, .job = job, .index = INDEX_NONE);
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
    if (run->hosts) {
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
