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

/* False if none was left. The caller then refreshes the job. */
static bool delete_next_subjob(struct server *server, struct job *job)
{
    struct array *array = job->array;
    int64_t index = rangeset_next(&array->deletion.left, -1);
    if (!rangeset_remove(&array->deletion.left, index))
        return false;
    struct run *run = job_run(job, index);
    if (!run || run->state == RUN_ENDED)
        return true;
    AUTO_FREE char *itself =
        job->ending == ENDING_NATURAL ? xasprintf("Server@%s", server->host) : NULL;
    if (itself && run->action != ACTION_DELETE)
        emit(server, EVENT_JOB_DELETED, .job = job, .index = index, .by = itself);
    delete_run(server, run, itself ? itself : job->deleted_by, array->forced);
    return true;
}

static bool go_on_deleting(struct server *server, struct work *work)
{
    struct job *job = CONTAINER_OF(work, struct array, deletion.work)->deletion.job;
    if (!delete_next_subjob(server, job))
        return false;
    job_refresh(server, job);
    return !job->finished;
}

static void list_subjobs(struct job *job)
{
    job->array->deletion.job = job;
    table_each(run, job->runs)
        if (run->state != RUN_ENDED)
            rangeset_add(&job->array->deletion.left, run->index);
}

/* The job's record says that it is deleted, or has succeeded. Many subjobs are stopped in slices.
 */
static void delete_subjobs(struct server *server, struct job *job)
{
    struct array *array = job->array;
    AUTO_RANGESET rangeset dropped = array->remaining;
    array->remaining = (rangeset){0};
    array->failed = array->failed || dropped.count;
    if (dropped.count)
        emit(server, EVENT_SUBJOBS_DROPPED, .job = job, .indices = &dropped);
    list_subjobs(job);
    if (rangeset_size(&array->deletion.left) * COST_OF_CHANGE > server->slices->size / 2)
        slices_add(server, &array->deletion.work, go_on_deleting, job->owner.user);
    else
        while (delete_next_subjob(server, job))
            continue;
}

void deletion_resume(struct server *server, struct job *job)
{
    if (!job->array || (job->ending == ENDING_NATURAL && !job->array->succeeded))
        return;
    list_subjobs(job);
    slices_add(server, &job->array->deletion.work, go_on_deleting, job->owner.user);
}

void job_delete(struct server *server, struct job *job, const char *by, bool force)
{
    if (job->ending == ENDING_NATURAL) {
        job->ending = ENDING_DELETED;
        intern_assign(&job->deleted_by, by);
        emit(server, EVENT_JOB_DELETED, .job = job, .index = INDEX_NONE, .by = by);
    }
    if (job->array) {
        job->array->forced = job->array->forced || force;
        delete_subjobs(server, job);
    } else if (job->runs) {
        delete_run(server, job->runs, by, force);
    }
    job_revise(server, job);
}

void delete_on_event(struct server *server, const struct event *event)
{
    struct job *job = event->job;
    if (event->kind == EVENT_JOB_FINISHED && job->array)
        slices_drop(server, &job->array->deletion.work);
    if (event->kind != EVENT_RUN_ENDED || event->run->exit_status != 0 ||
        event->run->action != ACTION_NONE || !job_criteria(job).first_success ||
        job->array->succeeded || job->ending != ENDING_NATURAL)
        return;
    job->array->succeeded = true;
    delete_subjobs(server, job);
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
