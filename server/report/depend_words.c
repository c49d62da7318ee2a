#include "server/report/depend_words.h"

#include <inttypes.h>

char *need_phrase(const struct server *server, const struct dependency *need)
{
    static const char *const awaited[] = {
        [DEPEND_AFTER] = "to start",
        [DEPEND_AFTER_OK] = "to finish successfully",
        [DEPEND_AFTER_NOT_OK] = "to fail",
        [DEPEND_AFTER_ANY] = "to end",
        [DEPEND_RUN_ONE] = "to go back to the queue, since only one of the two may run",
        [DEPEND_AFTER_CORR] = "to finish successfully",
    };
    AUTO_FREE char *other = jobid_format(need->job, need->index, server->name);
    bool each = need->kind == DEPEND_AFTER_CORR && need->index < 0;
    return xasprintf("job %s %s%s (depend=%s)", other, awaited[need->kind],
                     each ? ", subjob by subjob" : "", depend_kind_name(need->kind, false));
}

static char *waiting_comment(const struct server *server, const struct dependency *need,
                             size_t others)
{
    AUTO_FREE char *phrase = need_phrase(server, need);
    AUTO_FREE char *more = others ? xasprintf(", and for %zu more", others) : xstrdup("");
    return xasprintf("Not Running: Waiting for a dependency: %s%s", phrase, more);
}

char *dependency_comment(const struct server *server, const struct job *job)
{
    const struct depends *depends = job->depends;
    const struct subjob_waits *waits = job->array ? job->array->waits : NULL;
    if (!depends || job->finished || job->ending != ENDING_NATURAL)
        return NULL;
    size_t count =
        depends->blocking + (size_t)depends->expected + (waits ? waits->awaited.count : 0);
    for (size_t i = 0; depends->blocking && i < depends->needs.count; i++)
        if (need_blocks(&depends->needs.items[i]))
            return waiting_comment(server, &depends->needs.items[i], count - 1);
    if (waits && waits->awaited.count && job->array->remaining.count && !waits->startable.count)
        return waiting_comment(server, &depends->needs.items[waits->awaited.items->need],
                               count - 1);
    return depends->expected ? xasprintf("Not Running: Waiting for a dependency: %" PRId64
                                         " more jobs have to name it with depend=before",
                                         depends->expected)
                             : NULL;
}

static char *aborted_comment(const struct server *server, const struct array *array, int64_t index)
{
    AUTO_FREE char *id =
        array->aborted_by ? jobid_format(array->aborted_by, index, server->name) : NULL;
    return xasprintf("Job deleted as result of dependency on %s%s: aftercorr can no longer be met",
                     id ? "job " : "a subjob of the same index", id ? id : "");
}

char *subjob_wait_comment(const struct server *server, const struct job *job, int64_t index)
{
    const struct array *array = job->array;
    const struct run *run = job_run(job, index);
    if (rangeset_contains(&array->aborted, index))
        return aborted_comment(server, array, index);
    if (run ? run->state != RUN_WAITING : !rangeset_contains(&array->remaining, index))
        return NULL;
    if (waits_holds(array->waits, index))
        return xstrdup("Job held: the subjob has a hold of its own");
    const struct counterparts *awaited = waits_awaited_by(array->waits, index);
    if (!awaited)
        return depends_block(job) ? dependency_comment(server, job) : NULL;
    struct dependency need = job->depends->needs.items[awaited->need];
    need.index = (int32_t)index;
    return waiting_comment(server, &need, 0);
}
