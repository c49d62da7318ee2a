#include "cmds/status/awaited.h"

#include <inttypes.h>

#include "cmds/cli/shell_status.h"
#include "common/pbs/end_cause.h"
#include "common/pbs/exit_status.h"

enum {
    IDS_IN_A_QUERY = 400, /* each page's request repeats them all */
};

/* One listing. */
struct look {
    struct awaited *awaited;
    bool first;      /* it adds the jobs */
    strings unknown; /* ids that the server has no job for */
};

/* A range of subjobs gives its first. */
static struct awaited_job key_of(const char *text)
{
    AUTO_JOBID struct jobid id;
    jobid_parse(text, &id);
    return (struct awaited_job){.number = id.number,
                                .index = id.form == JOBID_PLAIN   ? INDEX_NONE
                                         : id.form == JOBID_ARRAY ? INDEX_ARRAY
                                                                  : rangeset_next(&id.indices, -1)};
}

static int compare_jobs(const void *left, const void *right)
{
    const struct awaited_job *a = left, *b = right;
    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

/* The place of the first job that is not before that one. */
static size_t place_of(const struct awaited *awaited, int64_t number, int64_t index)
{
    struct awaited_job key = {.number = number, .index = index};
    size_t low = 0, high = awaited->jobs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_jobs(&awaited->jobs.items[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct awaited_job *find(const struct awaited *awaited, int64_t number, int64_t index)
{
    size_t at = place_of(awaited, number, index);
    struct awaited_job *job = at < awaited->jobs.count ? &awaited->jobs.items[at] : NULL;
    return job && job->number == number && job->index == index ? job : NULL;
}

static struct awaited_job *job_named(struct look *look, const char *id)
{
    struct awaited *awaited = look->awaited;
    struct awaited_job key = key_of(id);
    if (!look->first)
        return find(awaited, key.number, key.index);
    key.id = xstrdup(id);
    vec_push(&awaited->jobs, key);
    return &awaited->jobs.items[awaited->jobs.count - 1];
}

static void note_end(struct awaited *awaited, struct awaited_job *job, int64_t status, bool deleted,
                     const char *outcome)
{
    if (job->outcome)
        return;
    awaited->ended++;
    job->outcome = xstrdup(outcome);
    job->failed = deleted || status != 0;
    job->status = end_shell_status(status, deleted);
}

static int64_t count_of_state(const char *counts, const char *label)
{
    const char *cursor = strstr(counts, label);
    int64_t count = 0;
    if (cursor)
        text_scan_digits(&(const char *){cursor + strlen(label)}, &count);
    return count;
}

static void note_row(struct look *look, const struct listed_job *row)
{
    enum end_cause cause = END_OK;
    bool ended = row->cause && end_cause_parse(row->cause, &cause);
    struct awaited_job key = key_of(row->id), *job = job_named(look, row->id);
    struct awaited_job *array = look->first ? NULL : find(look->awaited, key.number, INDEX_ARRAY);
    if (array && key.index >= 0 && cause != END_OK && cause != END_DELETED &&
        !rangeset_contains(&array->failures, key.index))
        rangeset_add(&array->failures, key.index);
    if (!job)
        return;
    const char *counts = get_text(row->attributes, job_attributes[JOB_ARRAY_STATE_COUNT].name);
    job->queued = count_of_state(counts, "Queued:");
    job->running = count_of_state(counts, "Running:");
    job->over = count_of_state(counts, "Expired:");
    if (ended)
        note_end(look->awaited, job,
                 as_int(get(row->attributes, job_attributes[JOB_EXIT_STATUS].name), 0),
                 cause == END_DELETED || cause == END_PREEMPT, row->outcome);
}

static void refuse(struct awaited *awaited, const char *id, const struct error *err)
{
    report("%s %s", err->text, id);
    awaited->refusal = error_exit_status(err->code);
}

static void note_rows(void *context, wire_list rows)
{
    struct look *look = context;
    struct error err;
    wire_each(item, rows) {
        struct listed_job row = READ(listed_job, item);
        if (!get_error(item, &err))
            note_row(look, &row);
        else if (err.code == E_UNKNOWN_JOB || err.code == E_FINISHED)
            vec_push(&look->unknown, xstrdup(row.id));
        else
            refuse(look->awaited, row.id, &err);
    }
}

/* The server tells owners of the latest jobs that left no history. Others have only the event. */
static void recall(struct look *look, const char *id)
{
    struct awaited *awaited = look->awaited;
    struct awaited_job key = key_of(id), *job = look->first ? NULL : job_named(look, id);
    struct error err;
    if (!look->first && !job)
        return;
    BEGIN_QUERY(awaited->client, wait_request, {.job.id = id});
    AUTO_MESSAGE struct message *reply =
        key.index < 0 ? cli_call(awaited->client, SCHEMA(wait_reply), &err) : NULL;
    if (reply) {
        struct wait_reply end = READ(wait_reply, reply->body);
        note_end(awaited, job_named(look, id), end.exit_status, end.deleted_by, end.outcome);
    } else if (job && job->announced.given) {
        struct end_facts end = {.status = job->announced.value,
                                .of_array = key.index == INDEX_ARRAY};
        /* Only an array that was deleted before it ran has this status. */
        end.deleted = end.of_array && end.status == EXIT_STATUS_NEVER_RAN;
        note_end(awaited, job, end.status, end.deleted, end_words_of(end).text);
    } else {
        error_set(&err, E_UNKNOWN_JOB, error_phrase(E_UNKNOWN_JOB), "%s",
                  job ? " (it has ended, and left no history)" : "");
        refuse(awaited, id, &err);
    }
}

static void look_up(struct awaited *awaited, const strings *ids, bool first, bool subjobs)
{
    struct look look = {.awaited = awaited, .first = first};
    struct job_query query = {.any_history = true, .outcomes = true, .subjobs = subjobs};
    struct error err;
    vec_push(&query.attributes, xstrdup(job_attributes[JOB_EXIT_STATUS].name));
    vec_push(&query.attributes, xstrdup(job_attributes[JOB_ARRAY_STATE_COUNT].name));
    for (size_t at = 0; at < ids->count; at += IDS_IN_A_QUERY) {
        size_t left = ids->count - at;
        query.ids = (strings){.items = ids->items + at,
                              .count = left < IDS_IN_A_QUERY ? left : IDS_IN_A_QUERY};
        if (!query_jobs(awaited->client, &query, note_rows, &look, &err))
            refuse(awaited, ids->items[at], &err);
    }
    vec_each(id, &look.unknown)
        recall(&look, *id);
    strings_free(&look.unknown);
    strings_free(&query.attributes);
}

static void job_release(struct awaited_job *job)
{
    free(job->id);
    free(job->outcome);
    rangeset_free(&job->failures);
}

void awaited_begin(struct awaited *awaited, char **ids, size_t count)
{
    size_t kept = 0;
    look_up(awaited, &(strings){.items = ids, .count = count}, true, false);
    if (!awaited->jobs.count)
        return;
    qsort(awaited->jobs.items, awaited->jobs.count, sizeof(struct awaited_job), compare_jobs);
    awaited->ended = 0;
    vec_each(job, &awaited->jobs) {
        if (kept && compare_jobs(&awaited->jobs.items[kept - 1], job) == 0) {
            job_release(job);
            continue;
        }
        awaited->ended += job->outcome != NULL;
        awaited->jobs.items[kept++] = *job;
    }
    awaited->jobs.count = kept;
}

static void mark_stale(struct awaited *awaited, struct awaited_job *job)
{
    if (job->stale || job->outcome)
        return;
    job->stale = true;
    vec_push(&awaited->stale, (size_t)(job - awaited->jobs.items));
}

void awaited_note_event(void *context, const struct followed_event *event)
{
    struct awaited *awaited = context;
    struct awaited_job key = key_of(event->id), *job = find(awaited, key.number, key.index);
    struct awaited_job *array = find(awaited, key.number, INDEX_ARRAY);
    bool finished = text_equal(event->state, "finished");
    if (job && event->exit_status.given && (finished || key.index >= 0)) {
        job->announced = event->exit_status;
        mark_stale(awaited, job);
    }
    if (array && awaited->with_progress) {
        mark_stale(awaited, array);
        if (key.index >= 0 && event->exit_status.value)
            vec_push(&awaited->suspects, xstrdup(event->id));
    }
    if (!finished && !text_equal(event->kind, "subjobs"))
        return;
    /* Subjobs that never started have no events of their own. */
    for (size_t at = place_of(awaited, key.number, 0);
         at < awaited->jobs.count && awaited->jobs.items[at].number == key.number; at++)
        mark_stale(awaited, &awaited->jobs.items[at]);
}

void awaited_renew(struct awaited *awaited, bool afresh)
{
    AUTO_STRINGS strings ids = awaited->suspects;
    awaited->suspects = (strings){0};
    for (size_t at = 0; afresh && at < awaited->jobs.count; at++)
        mark_stale(awaited, &awaited->jobs.items[at]);
    vec_each(at, &awaited->stale) {
        awaited->jobs.items[*at].stale = false;
        vec_push(&ids, xstrdup(awaited->jobs.items[*at].id));
    }
    vec_free(&awaited->stale);
    look_up(awaited, &ids, false, afresh && awaited->with_progress);
}

char *awaited_progress(const struct awaited *awaited)
{
    int64_t arrays = 0, total = 0, over = 0, failed = 0, running = 0;
    const char *id = NULL;
    vec_each(job, &awaited->jobs) {
        if (job->index != INDEX_ARRAY)
            continue;
        arrays++;
        id = job->id;
        total += job->queued + job->running + job->over;
        over += job->over;
        failed += rangeset_size(&job->failures);
        running += job->running;
    }
    AUTO_FREE char *several = xasprintf("%" PRId64 " arrays", arrays);
    return arrays ? xasprintf("%s: %" PRId64 " of %" PRId64 " ended, %" PRId64 " failed, %" PRId64
                              " running",
                              arrays == 1 ? id : several, over, total, failed, running)
                  : NULL;
}

void awaited_free(struct awaited *awaited)
{
    vec_each(job, &awaited->jobs)
        job_release(job);
    vec_free(&awaited->jobs);
    vec_free(&awaited->stale);
    strings_free(&awaited->suspects);
}
