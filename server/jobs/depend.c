#include "server/jobs/depend.h"

#include <inttypes.h>

#include "server/jobs/delete.h"
#include "server/model/job_index.h"

struct progress progress_of(const struct job *job, int64_t index, const struct run *run)
{
    if (index < 0)
        return (struct progress){job_ever_ran(job), job->finished != 0,
                                 job->exit_status == 0 && job->ending == ENDING_NATURAL};
    if (!run)
        return (struct progress){.ended = !rangeset_contains(&job->array->remaining, index)};
    return (struct progress){run->ever_ran, run->state == RUN_ENDED,
                             run->exit_status == 0 && run->action == ACTION_NONE};
}

enum verdict depend_verdict(enum depend_kind kind, struct progress progress)
{
    if (kind == DEPEND_AFTER && progress.started)
        return VERDICT_MET;
    if (!progress.ended)
        return VERDICT_OPEN;
    if (kind == DEPEND_RUN_ONE)
        return progress.started ? VERDICT_HOPELESS : VERDICT_MET;
    if (kind == DEPEND_AFTER)
        return VERDICT_HOPELESS;
    bool met = kind == DEPEND_AFTER_ANY || progress.succeeded == (kind != DEPEND_AFTER_NOT_OK);
    return met ? VERDICT_MET : VERDICT_HOPELESS;
}

enum need_state depend_state(enum depend_kind kind, const struct job *parent)
{
    if (kind == DEPEND_AFTER_CORR)
        return NEED_IDLE;
    bool for_good = (parent->array || parent->finished) && job_ever_ran(parent);
    return kind != DEPEND_RUN_ONE || parent->active_runs || for_good ? NEED_BLOCKS : NEED_IDLE;
}

void depend_enter(const struct job *job, struct dependency *need, struct job *parent)
{
    dependency_list *list =
        &dependents_open(depends_of(parent), need->index)->of[depend_stage_of(need->kind)];
    need->seat = (unsigned)list->count;
    vec_push(list, (struct dependency){.job = job->id,
                                       .index = job->array ? INDEX_ARRAY : INDEX_NONE,
                                       .kind = need->kind,
                                       .seat = (unsigned)(need - job->depends->needs.items)});
}

void depend_link(struct job *job, struct job *parent, struct dependency need)
{
    need.state = depend_state(need.kind, parent);
    uint32_t seat = depends_add_need(depends_of(job), need);
    depend_enter(job, &job->depends->needs.items[seat], parent);
}

struct dependency *dependent_need(const struct server *server, const struct dependency *dependent,
                                  struct job **job)
{
    *job = job_find(server, dependent->job);
    if (!*job || (*job)->finished || (*job)->ending != ENDING_NATURAL ||
        dependent->seat >= (*job)->depends->needs.count)
        return NULL;
    struct dependency *need = &(*job)->depends->needs.items[dependent->seat];
    return need->state == NEED_MET ? NULL : need;
}

/* The parent's last entry takes its seat. */
static void unlink_need(struct server *server, const struct job *job, const struct dependency *need)
{
    const struct job *parent = job_find(server, need->job);
    struct dependents *dependents = parent ? dependents_find(parent->depends, need->index) : NULL;
    enum depend_stage stage = depend_stage_of(need->kind);
    if (!dependents || dependents->told[stage] || need->seat >= dependents->of[stage].count)
        return;
    dependency_list *list = &dependents->of[stage];
    struct dependency *entry = &list->items[need->seat];
    if (entry->job != job->id || entry->seat != need - job->depends->needs.items)
        return;
    *entry = list->items[--list->count];
    struct job *other = NULL;
    struct dependency *moved = dependent_need(server, entry, &other);
    if (moved)
        moved->seat = need->seat;
}

void depends_clear(struct server *server, struct job *job)
{
    if (!job->depends)
        return;
    vec_each(need, &job->depends->needs)
        unlink_need(server, job, need);
    depends_drop_needs(job->depends);
    job->depends->expected = 0;
    struct subjob_waits *waits = job->array ? job->array->waits : NULL;
    if (!waits || !waits_await_any(waits))
        return;
    vec_each(awaited, &waits->awaited)
        rangeset_free(&awaited->open);
    vec_free(&waits->awaited);
    waits_review(waits, &job->array->remaining, NULL);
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

static void format_list(const struct server *server, struct buf *out, const dependency_list *list,
                        bool before)
{
    unsigned printed = before ? 1U << DEPEND_RUN_ONE : 0;
    vec_each(first, list) {
        if (printed & 1U << first->kind || first->state == NEED_MET)
            continue;
        printed |= 1U << first->kind;
        buf_separate(out, ",");
        buf_add_text(out, depend_kind_name(first->kind, before));
        vec_each(entry, list) {
            if (entry->kind != first->kind || entry->state == NEED_MET)
                continue;
            AUTO_FREE char *id = jobid_format(entry->job, entry->index, server->name);
            buf_add_char(out, ':');
            buf_add_text(out, id);
            buf_add_char(out, '@');
            buf_add_text(out, server->name);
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
    dependency_list shown =
        dependents_list(job->depends, with_dependents ? MAX_SHOWN_DEPENDENTS : 0);
    format_list(server, &out, &shown, true);
    vec_free(&shown);
    return out.data;
}
