#include "server/jobs/depend.h"

#include <inttypes.h>

#include "server/jobs/delete.h"
#include "server/jobs/job_lifecycle.h"
#include "server/model/job_index.h"

struct progress {
    bool started, ended, succeeded;
};

static struct progress progress_of(const struct job *job, int64_t index, const struct run *run)
{
    if (index < 0)
        return (struct progress){job_ever_ran(job), job->finished != 0,
                                 job->exit_status == 0 && job->ending == ENDING_NATURAL};
    if (!run)
        return (struct progress){.ended = !rangeset_contains(&job->array->remaining, index)};
    return (struct progress){run->ever_ran, run->state == RUN_ENDED,
                             run->exit_status == 0 && run->action == ACTION_NONE};
}

enum verdict depend_verdict(const struct dependency *need, const struct job *parent,
                            const struct run *run)
{
    struct progress progress = progress_of(parent, need->index, run);
    if (need->kind == DEPEND_AFTER && progress.started)
        return VERDICT_MET;
    if (!progress.ended)
        return VERDICT_OPEN;
    if (need->kind == DEPEND_RUN_ONE)
        return progress.started ? VERDICT_HOPELESS : VERDICT_MET;
    if (need->kind == DEPEND_AFTER)
        return VERDICT_HOPELESS;
    bool met =
        need->kind == DEPEND_AFTER_ANY || progress.succeeded == (need->kind == DEPEND_AFTER_OK);
    return met ? VERDICT_MET : VERDICT_HOPELESS;
}

static bool need_blocks(const struct dependency *need, const struct job *parent)
{
    return need->kind != DEPEND_RUN_ONE || parent->active_runs ||
           (parent->array && parent->array->begun);
}

static void add_dependent(struct job *parent, const struct job *job, const struct dependency *need)
{
    vec_push(&depends_of(parent)->dependents,
             (struct dependency){.kind = need->kind,
                                 .job = job->id,
                                 .index = job->array ? INDEX_ARRAY : INDEX_NONE,
                                 .subjob = need->index});
}

void depend_link(struct job *job, struct job *parent, struct dependency need)
{
    need.blocks = need_blocks(&need, parent);
    vec_push(&depends_of(job)->needs, need);
    add_dependent(parent, job, &need);
}

void depends_restore(struct server *server, struct job *job)
{
    for (size_t i = 0; job->depends && i < job->depends->needs.count; i++) {
        const struct dependency *need = &job->depends->needs.items[i];
        struct job *parent = job_find(server, need->job);
        if (parent)
            add_dependent(parent, job, need);
    }
}

static void unlink_from(struct job *parent, int64_t dependent)
{
    dependency_list *dependents = &parent->depends->dependents;
    size_t kept = 0;
    vec_each(entry, dependents)
        if (entry->job != dependent)
            dependents->items[kept++] = *entry;
    dependents->count = kept;
}

void depends_clear(struct server *server, struct job *job)
{
    if (!job->depends)
        return;
    /* Each parent once, however many of its subjobs are needed. */
    for (int marking = 1; marking >= 0; marking--) {
        vec_each(need, &job->depends->needs) {
            struct job *parent = job_find(server, need->job);
            if (!parent || !parent->depends || parent->depend.visited == marking)
                continue;
            parent->depend.visited = marking;
            if (marking)
                unlink_from(parent, job->id);
        }
    }
    vec_free(&job->depends->needs);
    job->depends->expected = 0;
}

void depend_abort(struct server *server, struct job *job, const struct dependency *need)
{
    AUTO_FREE char *parent = jobid_format(need->job, need->index, server->name);
    AUTO_FREE char *why =
        xasprintf("Job deleted as result of dependency on job %s: %s %s", parent,
                  depend_kind_name(need->kind, false),
                  need->kind == DEPEND_RUN_ONE ? "chose that job" : "can no longer be met");
    job_abort(server, job, why);
}

/* Looks again at what `job` needs of `parent`, or of one of its subjobs. */
static void reconsider(struct server *server, struct job *job, const struct job *parent,
                       int64_t index)
{
    dependency_list *needs = &job->depends->needs;
    bool changed = false;
    for (size_t i = needs->count; i-- > 0;) {
        struct dependency *need = &needs->items[i];
        if (need->job != parent->id || (index >= 0 && need->index != index))
            continue;
        enum verdict verdict = depend_verdict(need, parent, job_run(parent, need->index));
        /* An operator has started it in spite of this need. */
        if (verdict == VERDICT_HOPELESS && job_is_running(job))
            verdict = VERDICT_MET;
        if (verdict == VERDICT_HOPELESS) {
            depend_abort(server, job, need);
            return;
        }
        changed = changed || verdict == VERDICT_MET || need->blocks != need_blocks(need, parent);
        need->blocks = need_blocks(need, parent);
        if (verdict == VERDICT_MET)
            vec_remove(needs, i);
    }
    if (changed)
        job_revise(server, job);
}

static void tell_dependents(struct server *server, struct run_key news)
{
    const struct job *parent = job_find(server, news.job);
    int64_t told = 0;
    /* The entries of one job stand together, and one look at it covers them all. */
    vec_each(dependent, &parent->depends->dependents) {
        if (dependent->job == told || (news.index >= 0 && dependent->subjob != news.index))
            continue;
        struct job *job = job_find(server, told = dependent->job);
        if (job && job->ending == ENDING_NATURAL && !job->finished)
            reconsider(server, job, parent, news.index);
    }
}

/* The job, or that subjob, has started or ended, or is waiting again. */
static void depend_notify(struct server *server, const struct job *job, int64_t index)
{
    if (!job->depends || !job->depends->dependents.count)
        return;
    /* One deletion can set off a long chain, so only the outermost call works the list off. */
    vec_push(&server->depend_news, (struct run_key){.job = job->id, .index = index});
    if (server->depend_news.count > 1)
        return;
    for (size_t i = 0; i < server->depend_news.count; i++)
        tell_dependents(server, server->depend_news.items[i]);
    server->depend_news.count = 0;
}

static void format_list(const struct server *server, struct buf *out, const dependency_list *list,
                        bool before)
{
    unsigned printed = before ? 1U << DEPEND_RUN_ONE : 0;
    vec_each(first, list) {
        if (printed & 1U << first->kind)
            continue;
        printed |= 1U << first->kind;
        buf_separate(out, ",");
        buf_add_text(out, depend_kind_name(first->kind, before));
        vec_each(entry, list) {
            if (entry->kind != first->kind)
                continue;
            AUTO_FREE char *id = jobid_format(entry->job, entry->index, server->name);
            buf_printf(out, ":%s@%s", id, server->name);
        }
    }
}

char *depends_format(const struct server *server, const struct job *job, bool with_dependents)
{
    struct buf out = {0};
    if (!job->depends)
        return NULL;
    if (job->depends->expected)
        buf_printf(&out, "on:%" PRId64, job->depends->expected);
    format_list(server, &out, &job->depends->needs, false);
    if (with_dependents)
        format_list(server, &out, &job->depends->dependents, true);
    return out.data;
}

void depend_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_JOB_PROGRESSED)
        depend_notify(server, event->job, event->index);
    else if (event->kind == EVENT_SUBJOB_FINISHED)
        depend_notify(server, event->job, event->run->index);
    else if (event->kind == EVENT_JOB_FINISHED)
        depend_notify(server, event->job, INDEX_NONE);
}
