#include "server/jobs/counterparts.h"

#include "server/jobs/delete.h"
#include "server/jobs/depend.h"
#include "server/jobs/job_lifecycle.h"

void counterparts_await(struct job *job, uint32_t seat, const rangeset *indices)
{
    struct subjob_waits *waits = waits_of(job);
    vec_push(&waits->awaited, (struct counterparts){seat, rangeset_copy(indices)});
    waits_review(waits, &job->array->remaining, NULL);
}

void keep_ended_subjobs(const struct job *parent, rangeset *indices)
{
    AUTO_RANGESET rangeset live = job_live_subjobs(parent, NULL);
    indices_remove(indices, &parent->array->remaining);
    indices_remove(indices, &live);
}

static void note_aborted(struct job *job, int64_t parent, const rangeset *indices)
{
    struct array *array = job->array;
    array->aborted_by = !array->aborted.count || array->aborted_by == parent ? parent : 0;
    indices_add(&array->aborted, indices, &array->submitted);
    if (!indices_are_few(indices))
        array->journal.outdated = true;
    else if (job->journal.lists_apart)
        indices_add(&array->journal.aborted, indices, &array->submitted);
}

/* One that an operator has started in spite of the need goes on. */
static void abort_subjobs(struct server *server, struct job *job, const struct dependency *need,
                          const rangeset *indices, const rangeset *requeued)
{
    AUTO_RANGESET rangeset fresh = indices_among(&job->array->remaining, indices);
    AUTO_FREE char *by = xasprintf("Server@%s", server->host);
    note_aborted(job, need->job, &fresh);
    note_aborted(job, need->job, requeued);
    if (!job->runs && !job->array->begun &&
        rangeset_size(&fresh) == rangeset_size(&job->array->remaining)) {
        depend_abort(server, job, need);
        return;
    }
    fresh_subjobs_delete(server, job, &fresh, by);
    each_index(index, requeued)
        subjob_delete(server, job, index, by, false);
}

static rangeset requeued_among(const struct job *job, const rangeset *indices)
{
    AUTO_RANGESET rangeset live =
        job_live_subjobs(job, job->waiting_runs ? indices : &(rangeset){0});
    rangeset requeued = {0};
    each_index(index, &live)
        if (job_run(job, index)->state == RUN_WAITING)
            rangeset_add(&requeued, index);
    return requeued;
}

static struct counterparts *counterparts_of(const struct job *job, const struct dependency *need)
{
    vec_each(awaited, &job->array->waits->awaited)
        if (awaited->need == need - job->depends->needs.items)
            return awaited;
    return NULL;
}

static void close_need(struct job *job, struct dependency *need, struct counterparts *awaited)
{
    struct subjob_waits *waits = job->array->waits;
    rangeset_free(&awaited->open);
    vec_remove(&waits->awaited, (size_t)(awaited - waits->awaited.items));
    depends_meet(job->depends, need);
}

/* No revision: the scheduler's plans for the other subjobs still stand. */
void counterparts_ended(struct server *server, struct job *job, struct dependency *need,
                        const rangeset *indices, bool succeeded)
{
    struct counterparts *awaited = job->array->waits ? counterparts_of(job, need) : NULL;
    AUTO_RANGESET rangeset settled =
        awaited ? indices_among(&awaited->open, indices) : (rangeset){0};
    if (!settled.count)
        return;
    AUTO_RANGESET rangeset requeued = requeued_among(job, &settled);
    if (!succeeded)
        abort_subjobs(server, job, need, &settled, &requeued);
    if (job->ending != ENDING_NATURAL)
        return;
    indices_remove(&awaited->open, &settled);
    waits_review(job->array->waits, &job->array->remaining, &settled);
    if (!awaited->open.count)
        close_need(job, need, awaited);
    if (succeeded)
        each_index(index, &requeued)
            emit_run(server, EVENT_JOB_AVOIDS, job_run(job, index));
    job_refresh(server, job);
}
