#include "server/jobs/depend_news.h"

#include <inttypes.h>
#include <utlist.h>

#include "common/base/table.h"
#include "server/jobs/counterparts.h"
#include "server/jobs/depend.h"
#include "server/jobs/job_lifecycle.h"
#include "server/model/job_index.h"
#include "server/store/damaged_jobs.h"
#include "server/store/journal.h"

/* What has become of a job, or of some of its subjobs. */
struct fate {
    int64_t job;
    rangeset subjobs;
    struct progress progress;
};

struct news {
    struct work work;
    struct fate fate;
    dependency_list dependents; /* a copy, since their parent may be freed meanwhile */
    size_t told;
    bool dooms; /* one of them, so that it must outlast a crash */
    bool saved; /* if it dooms */
    struct news *prev, *next;
};

struct stored_news {
    int64_t job;
    VEC(struct news *) news;
    UT_hash_handle hh;
};

static bool concerns(const struct fate *fate, const struct dependency *need)
{
    return need->job == fate->job &&
           (need->index < 0 ? !fate->subjobs.count
                            : rangeset_contains(&fate->subjobs, need->index));
}

/* Storing */

/* A subjob ends only once, so its index tells the news of one job apart. */
static void store(struct server *server, const struct fate *fate, struct bytes record)
{
    AUTO_FREE char *key =
        xasprintf(NEWS_KEY "%" PRId64 "/%" PRId64, fate->job, rangeset_next(&fate->subjobs, -1));
    journal_record(server, key, record);
}

static void save(struct server *server, const struct fate *fate)
{
    AUTO_WRITER struct writer out = {0};
    AUTO_FREE char *subjobs = rangeset_format(&fate->subjobs);
    put_map(&out, NULL);
    put_str(&out, "subjobs", subjobs);
    put_bool(&out, "started", fate->progress.started);
    put_bool(&out, "succeeded", fate->progress.succeeded);
    put_end(&out);
    store(server, fate, writer_bytes(&out));
}

void depend_news_store(struct server *server)
{
    struct news *first = server->depend_news->untold;
    for (struct news *news = first ? first->prev : NULL; news && !news->saved; news = news->prev) {
        news->saved = true;
        if (news->dooms)
            save(server, &news->fate);
    }
}

/* Telling */

static void news_free(struct depend_news *all, struct news *news)
{
    DL_DELETE(all->untold, news);
    rangeset_free(&news->fate.subjobs);
    vec_free(&news->dependents);
    free(news);
}

static void tell(struct server *server, const struct dependency *dependent, const struct fate *fate)
{
    struct job *job = NULL;
    struct dependency *need = dependent_need(server, dependent, &job);
    if (need && need->kind == DEPEND_AFTER_CORR) {
        if (need->job == fate->job && fate->progress.ended)
            counterparts_ended(server, job, need, &fate->subjobs, fate->progress.succeeded);
        return;
    }
    enum verdict verdict =
        need && concerns(fate, need) ? depend_verdict(need->kind, fate->progress) : VERDICT_OPEN;
    /* An operator has started it in spite of this need. */
    if (verdict == VERDICT_HOPELESS && job_is_running(job))
        verdict = VERDICT_MET;
    if (verdict == VERDICT_HOPELESS)
        depend_abort(server, job, need);
    if (verdict != VERDICT_MET)
        return;
    depends_meet(job->depends, need);
    if (!job->depends->blocking || job_is_running(job))
        job_revise(server, job);
}

static bool tell_next(struct server *server, struct work *work)
{
    struct news *news = CONTAINER_OF(work, struct news, work);
    if (news->told < news->dependents.count)
        tell(server, &news->dependents.items[news->told++], &news->fate);
    if (news->told < news->dependents.count)
        return true;
    if (news->dooms && news->saved)
        store(server, &news->fate, (struct bytes){0});
    news_free(server->depend_news, news);
    return false;
}

/* Adds those whom the news settles, and who were not told before. */
static void address(struct news *news, struct dependents *dependents)
{
    struct progress progress = news->fate.progress;
    for (enum depend_stage stage = 0; dependents && stage < STAGE_EACH; stage++) {
        if (dependents->told[stage] ||
            !(progress.ended || (stage == STAGE_START && progress.started)))
            continue;
        dependents->told[stage] = true;
        dependencies_append(&news->dependents, &dependents->of[stage], SIZE_MAX);
    }
}

static bool dooms_any(const struct news *news)
{
    unsigned kinds = 0;
    vec_each(dependent, &news->dependents)
        kinds |= 1U << dependent->kind;
    for (enum depend_kind kind = 0; kind <= DEPEND_AFTER_CORR; kind++)
        if (kinds & 1U << kind && depend_verdict(kind, news->fate.progress) == VERDICT_HOPELESS)
            return true;
    return false;
}

/* Takes what the draft holds. */
static void publish(struct server *server, const struct job *job, struct news *draft)
{
    if (draft->fate.subjobs.count && draft->fate.progress.ended)
        dependencies_append(&draft->dependents, &job->depends->dependents.of[STAGE_EACH], SIZE_MAX);
    if (!draft->dependents.count) {
        rangeset_free(&draft->fate.subjobs);
        return;
    }
    struct news *news = NEW(struct news);
    *news = *draft;
    news->dooms = dooms_any(news);
    DL_APPEND(server->depend_news->untold, news);
    slices_add(server, &news->work, tell_next, job->owner.user);
}

static void announce(struct server *server, const struct job *job, int64_t index)
{
    struct dependents *dependents = dependents_find(job->depends, index);
    if (!dependents && !job->depends->dependents.of[STAGE_EACH].count)
        return;
    struct news news = {
        .fate = {job->id, .progress = progress_of(job, index, job_run(job, index))}};
    if (index >= 0)
        rangeset_add(&news.fate.subjobs, index);
    address(&news, dependents);
    publish(server, job, &news);
}

/* It goes through the subjobs that were dropped, or those that are waited for: whichever are fewer.
 */
static void announce_dropped(struct server *server, const struct job *job, const rangeset *dropped)
{
    struct news news = {.fate = {job->id, rangeset_copy(dropped), {.ended = true}}};
    if (rangeset_size(dropped) < HASH_COUNT(job->depends->subjobs)) {
        for (int64_t index = -1; (index = rangeset_next(dropped, index)) >= 0;)
            address(&news, dependents_find(job->depends, index));
    } else {
        table_each(subjob, job->depends->subjobs)
            if (rangeset_contains(dropped, subjob->index))
                address(&news, &subjob->dependents);
    }
    publish(server, job, &news);
}

/* At once, since the next plan of the scheduler may be for one of them. They are few. */
static void hold_rivals(struct server *server, const struct job *job)
{
    const struct dependents *dependents = &job->depends->dependents;
    enum need_state state = depend_state(DEPEND_RUN_ONE, job);
    for (size_t i = 0; !dependents->told[STAGE_RIVAL] && i < dependents->of[STAGE_RIVAL].count;
         i++) {
        struct job *rival = NULL;
        struct dependency *need =
            dependent_need(server, &dependents->of[STAGE_RIVAL].items[i], &rival);
        if (!need || need->state == state)
            continue;
        depends_set_state(rival->depends, need, state);
        job_revise(server, rival);
    }
}

void depend_on_event(struct server *server, const struct event *event)
{
    const struct job *job = event->job;
    if (!job || !job->depends)
        return;
    if (event->kind == EVENT_SUBJOB_FINISHED) {
        announce(server, job, event->run->index);
    } else if (event->kind == EVENT_SUBJOBS_DROPPED) {
        announce_dropped(server, job, event->indices);
    } else if (event->kind == EVENT_JOB_PROGRESSED && event->index >= 0) {
        announce(server, job, event->index);
    } else if (event->kind == EVENT_JOB_PROGRESSED || event->kind == EVENT_JOB_FINISHED) {
        hold_rivals(server, job);
        announce(server, job, INDEX_NONE);
    }
}

/* Starting up */

static struct news *add_restored(struct depend_news *all, struct fate fate, bool saved)
{
    struct stored_news *stored = table_find_key(all->restored, fate.job);
    if (!stored) {
        stored = NEW(struct stored_news);
        stored->job = fate.job;
        HASH_ADD(hh, all->restored, job, sizeof stored->job, stored);
    }
    struct news *news = NEW(struct news);
    *news = (struct news){.fate = fate, .dooms = true, .saved = saved};
    vec_push(&stored->news, news);
    if (saved)
        DL_PREPEND(all->untold, news);
    else
        DL_APPEND(all->untold, news);
    return news;
}

void depend_news_restore(struct server *server, const char *key, const wire_value *record)
{
    struct fate fate = {
        .progress = {get_bool(record, "started"), true, get_bool(record, "succeeded")}};
    text_scan_digits(&key, &fate.job);
    rangeset_parse(get_text(record, "subjobs"), &fate.subjobs);
    add_restored(server->depend_news, fate, true);
}

static struct news *find_restored(const struct depend_news *all, const struct dependency *need)
{
    const struct stored_news *stored = table_find_key(all->restored, need->job);
    for (size_t i = 0; stored && i < stored->news.count; i++)
        if (concerns(&stored->news.items[i]->fate, need))
            return stored->news.items[i];
    return NULL;
}

/* For a need on a job or subjob that is not live. News of its end is told again. */
static enum need_state recall(struct server *server, const struct job *job,
                              const struct dependency *need, bool parent_lives)
{
    struct news *news = find_restored(server->depend_news, need);
    /* Release 0.1 stored no need that was met. It told of a deleted array's subjobs at its end. */
    if (!news && job->depends->exact && parent_lives) {
        news = add_restored(server->depend_news, (struct fate){need->job, .progress.ended = true},
                            false);
        rangeset_add(&news->fate.subjobs, need->index);
    }
    if (news) {
        unsigned seat = (unsigned)(need - job->depends->needs.items);
        vec_push(&news->dependents, (struct dependency){job->id, .seat = seat});
        return NEED_BLOCKS;
    }
    bool lost =
        job->depends->exact || need->state == NEED_ORPHANED || job_is_damaged(server, need->job);
    return lost && !parent_lives ? NEED_ORPHANED : NEED_MET;
}

/* Its subjobs wait for those that have not ended, and for those whose news is told again. */
static enum need_state recall_counterparts(struct server *server, struct job *job,
                                           struct dependency *need)
{
    struct job *parent = job_find(server, need->job);
    const struct stored_news *stored = table_find_key(server->depend_news->restored, need->job);
    unsigned seat = (unsigned)(need - job->depends->needs.items);
    if (!parent && (need->state == NEED_ORPHANED || job_is_damaged(server, need->job)))
        return NEED_ORPHANED;
    AUTO_RANGESET rangeset settled = rangeset_copy(&job->array->submitted);
    if (parent)
        keep_ended_subjobs(parent, &settled);
    for (size_t i = 0; stored && i < stored->news.count; i++) {
        struct news *news = stored->news.items[i];
        indices_remove(&settled, &news->fate.subjobs);
        vec_push(&news->dependents, (struct dependency){job->id, .seat = seat});
    }
    AUTO_RANGESET rangeset open = rangeset_copy(&job->array->submitted);
    indices_remove(&open, &settled);
    if (!open.count)
        return NEED_MET;
    counterparts_await(job, seat, &open);
    if (parent)
        depend_enter(job, need, parent);
    return NEED_IDLE;
}

static void restore_need(struct server *server, struct job *job, struct dependency *need)
{
    struct job *parent = job_find(server, need->job);
    struct progress progress = {.ended = true};
    enum need_state state = NEED_MET;
    if (parent)
        progress = progress_of(parent, need->index, job_run(parent, need->index));
    if (need->kind == DEPEND_AFTER_CORR) {
        state = recall_counterparts(server, job, need);
    } else if (!parent || progress.ended) {
        state = recall(server, job, need, parent != NULL);
    } else if (depend_verdict(need->kind, progress) == VERDICT_OPEN) {
        state = depend_state(need->kind, parent);
        depend_enter(job, need, parent);
    }
    if ((state == NEED_ORPHANED) != (need->state == NEED_ORPHANED))
        job->depends->outdated = true;
    depends_set_state(job->depends, need, state);
}

void depends_restore(struct server *server, struct job *job)
{
    if (!job->depends || !job->depends->needs.count)
        return;
    vec_each(need, &job->depends->needs)
        restore_need(server, job, need);
    if (job->depends->exact || job->depends->outdated)
        journal_job(server, job);
    if (!job->depends->open)
        depends_drop_needs(job->depends);
}

static void stored_news_free(struct stored_news *stored)
{
    vec_free(&stored->news);
    free(stored);
}

void depend_news_open(struct server *server)
{
    struct depend_news *all = server->depend_news;
    for (struct news *news = all->untold; news; news = news->next)
        slices_add(server, &news->work, tell_next, server->name);
    table_clear(all->restored, stored_news_free);
}

void depend_news_free(struct depend_news *all)
{
    while (all->untold)
        news_free(all, all->untold);
    table_clear(all->restored, stored_news_free);
}
