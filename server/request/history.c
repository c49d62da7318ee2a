#include "server/request/history.h"

#include <utlist.h>

#include "common/base/log.h"
#include "common/base/table.h"
#include "server/model/job_index.h"
#include "server/store/contents.h"
#include "server/store/journal.h"
#include "server/store/record.h"

enum {
    SUBJOB_BLOCK = 256,
    SCAN_PAGE = 1024,
    LONG_CONTENT = 2 << 20,
};

/* A job (with INDEX_NONE) or a subjob's run. Both are NULL where the database has none. */
struct recalled {
    struct recalled_key {
        int64_t job, index;
    } key;
    bool pending;
    struct job *job;
    struct run *run;
    UT_hash_handle hh;
};

/* Reads all the stored subjobs of an array, and keeps only which have succeeded. */
struct subjob_scan {
    int64_t job, last; /* the last index that was asked for */
    rangeset indices;  /* that had left `remaining` when it began */
    rangeset succeeded;
    struct query *query; /* NULL once it is done */
};

static struct recalled *find(struct request *request, int64_t job, int64_t index)
{
    struct recalled_key key = {job, index};
    return table_find_key(request->history.recalled, key);
}

static struct recalled *find_or_add(struct request *request, int64_t job, int64_t index)
{
    struct recalled *recalled = find(request, job, index);
    if (!recalled) {
        recalled = NEW(struct recalled);
        recalled->key = (struct recalled_key){job, index};
        HASH_ADD(hh, request->history.recalled, key, sizeof recalled->key, recalled);
    }
    return recalled;
}

static void send_query(struct request *request, struct query *query)
{
    struct server *server = request->server;
    if (!request->history.prev) {
        request->history.view = server->journal->committed;
        DL_APPEND2(server->requests->readers, request, history.prev, history.next);
    }
    request->outstanding++;
    request->waiting = request->consults = true;
    outbox_query(server, query);
}

int64_t history_oldest_view(const struct server *server)
{
    const struct request *oldest = server->requests->readers;
    return oldest ? oldest->history.view : server->journal->committed;
}

/* From memory or from history. */
static struct job *history_job(struct request *request, int64_t id)
{
    struct history *history = &request->history;
    struct job *job = job_find(request->server, id);
    if (job)
        return job->erased && job->finished ? NULL : job;
    if (id < 1 || id >= request->server->journal->counters.next_job)
        return NULL;
    struct recalled *recalled = find(request, id, INDEX_NONE);
    if (!recalled) {
        recalled = find_or_add(request, id, INDEX_NONE);
        recalled->pending = true;
        if (!history->wanted_jobs)
            history->wanted_jobs = query_create(QUERY_JOBS, request);
        vec_push(&history->wanted_jobs->numbers, id);
    }
    request->waiting = request->waiting || recalled->pending;
    return recalled->job;
}

struct job *history_named_job(struct request *request, const struct jobid *id)
{
    if (!server_name_matches(id->server, request->server->name))
        return NULL;
    struct job *job = history_job(request, id->number);
    return job && (job->array || id->form == JOBID_PLAIN) ? job : NULL;
}

void history_flush(struct request *request)
{
    if (request->history.wanted_jobs)
        send_query(request, request->history.wanted_jobs);
    request->history.wanted_jobs = NULL;
}

struct job *history_job_of_row(struct request *request, const struct row *row)
{
    int64_t id = row->numbers[0];
    struct error err;
    if (job_find(request->server, id))
        return history_job(request, id);
    struct recalled *recalled = find_or_add(request, id, INDEX_NONE);
    if (!recalled->job) {
        recalled->job = job_decode(request->server, id, blob_bytes(row->blobs[0]), &err);
        if (!recalled->job)
            log_line("%s", err.text);
    }
    /* One that is neither finished nor in memory was set aside as damaged. */
    if (recalled->job && !recalled->job->finished) {
        job_free(request->server, recalled->job);
        recalled->job = NULL;
    }
    return recalled->job;
}

const struct query *history_query(struct request *request, enum query_kind kind,
                                  const int64_t numbers[3], const struct bytes *keys,
                                  size_t key_count, const condition_list *conditions)
{
    /* The latest is the likeliest. */
    for (size_t i = request->history.queries.count; i-- > 0;) {
        struct asked_query *asked = &request->history.queries.items[i];
        if (asked->kind != kind || memcmp(asked->numbers, numbers, sizeof asked->numbers) != 0)
            continue;
        request->waiting = request->waiting || !asked->answered;
        return asked->answered ? asked->query : NULL;
    }
    struct asked_query asked = {.kind = kind, .query = query_create(kind, request)};
    for (size_t i = 0; i < COUNT_OF(asked.numbers); i++) {
        asked.numbers[i] = numbers[i];
        vec_push(&asked.query->numbers, numbers[i]);
    }
    for (size_t i = 0; i < key_count; i++)
        vec_push(&asked.query->keys, blob_copy(keys[i]));
    for (size_t i = 0; conditions && i < conditions->count; i++) {
        struct condition copy = conditions->items[i];
        copy.texts = (strings){0};
        vec_each(text, &conditions->items[i].texts)
            vec_push(&copy.texts, xstrdup(*text));
        vec_push(&asked.query->conditions, copy);
    }
    vec_push(&request->history.queries, asked);
    send_query(request, asked.query);
    return NULL;
}

void history_store_ahead(struct request *request, const struct content_ref *ref, struct bytes body)
{
    const struct bytes keys[] = {{ref->hash, sizeof ref->hash}, body};
    if (body.size >= LONG_CONTENT && !content_is_stored(request->server, ref))
        history_query(request, QUERY_STORE, (int64_t[3]){0}, keys, COUNT_OF(keys), NULL);
}

const struct run *history_run(struct request *request, const struct job *job, int64_t index)
{
    const struct run *run = job_run(job, index);
    if (run || index < 0 || rangeset_contains(&job->array->remaining, index))
        return run;
    int64_t first = index - index % SUBJOB_BLOCK;
    const int64_t block[] = {job->id, first, first + SUBJOB_BLOCK - 1};
    const struct recalled *recalled = history_query(request, QUERY_SUBJOBS, block, NULL, 0, NULL)
                                          ? find(request, job->id, index)
                                          : NULL;
    return recalled ? recalled->run : NULL;
}

static void scan_on(struct request *request, struct subjob_scan *scan)
{
    int64_t first = rangeset_next(&scan->indices, scan->last);
    scan->query = first < 0 ? NULL : query_create(QUERY_SUBJOBS, request);
    if (!scan->query)
        return;
    for (int count = 0; count < SCAN_PAGE && rangeset_next(&scan->indices, scan->last) >= 0;
         count++)
        scan->last = rangeset_next(&scan->indices, scan->last);
    vec_push(&scan->query->numbers, scan->job);
    vec_push(&scan->query->numbers, first);
    vec_push(&scan->query->numbers, scan->last);
    send_query(request, scan->query);
}

static const struct subjob_scan *scan_of(struct request *request, const struct job *job)
{
    vec_each(scan, &request->history.scans)
        if (scan->job == job->id)
            return scan;
    vec_push(&request->history.scans,
             (struct subjob_scan){job->id, -1, .indices = rangeset_copy(&job->array->submitted)});
    struct subjob_scan *scan = &request->history.scans.items[request->history.scans.count - 1];
    indices_remove(&scan->indices, &job->array->remaining);
    scan_on(request, scan);
    return scan;
}

static bool has_succeeded(const struct run *run)
{
    return run->state == RUN_ENDED && run->exit_status == 0 && run->action == ACTION_NONE;
}

/* What ends while the request reads stays in memory: see history_oldest_view. */
rangeset history_successes(struct request *request, const struct job *job, const rangeset *ended)
{
    if (!ended->count ||
        (!job->array->failed && !job->array->succeeded && job->ending == ENDING_NATURAL))
        return rangeset_copy(ended);
    const struct subjob_scan *scan = scan_of(request, job);
    request->waiting = request->waiting || scan->query;
    rangeset succeeded = indices_among(&scan->succeeded, ended);
    table_each(run, job->runs)
        if (has_succeeded(run) && rangeset_contains(ended, run->index))
            rangeset_add(&succeeded, run->index);
    return succeeded;
}

bool history_check_size(const struct request *request, struct error *err)
{
    return !request->history.too_large ||
           fail_with(err, E_NO_RESOURCES,
                     ": these finished jobs are very large; name fewer at once");
}

static void receive_jobs(struct request *request, const struct query *query)
{
    request->history.too_large = query->cut;
    if (query->cut)
        return;
    vec_each(id, &query->numbers)
        find_or_add(request, *id, INDEX_NONE)->pending = false;
    vec_each(row, &query->answer)
        history_job_of_row(request, row);
}

static void receive_subjobs(struct request *request, const struct query *query)
{
    struct error err;
    vec_each(row, &query->answer)
        find_or_add(request, query->numbers.items[0], row->numbers[0])->run =
            subjob_decode(request->server, row->numbers[0], blob_bytes(row->blobs[0]), &err);
}

/* False if the query is no scan's. Otherwise it takes the query. */
static bool receive_scanned(struct request *request, struct query *query)
{
    struct error err;
    vec_each(scan, &request->history.scans) {
        if (scan->query != query)
            continue;
        vec_each(row, &query->answer) {
            struct run *run =
                subjob_decode(request->server, row->numbers[0], blob_bytes(row->blobs[0]), &err);
            if (run && has_succeeded(run))
                rangeset_add(&scan->succeeded, run->index);
            if (run)
                run_free(request->server, run);
        }
        query_free(query);
        scan_on(request, scan);
        return true;
    }
    return false;
}

void history_receive(struct request *request, struct query *query)
{
    if (receive_scanned(request, query)) {
        request_progress(request);
        return;
    }
    if (query->kind == QUERY_SUBJOBS)
        receive_subjobs(request, query);
    if (query->kind == QUERY_STORE)
        content_note_stored(request->server, query->keys.items[0].data,
                            query->keys.items[--query->keys.count]);
    vec_each(asked, &request->history.queries)
        asked->answered = asked->answered || asked->query == query;
    if (query->kind == QUERY_JOBS) {
        receive_jobs(request, query);
        query_free(query);
    }
    request_progress(request);
}

void history_free(struct request *request)
{
    struct history *history = &request->history;
    table_each(recalled, history->recalled) {
        job_free(request->server, recalled->job);
        if (recalled->run)
            run_free(request->server, recalled->run);
    }
    table_clear(history->recalled, free);
    vec_each(asked, &history->queries)
        if (asked->answered)
            query_free(asked->query);
    vec_free(&history->queries);
    vec_each(scan, &history->scans) {
        rangeset_free(&scan->indices);
        rangeset_free(&scan->succeeded);
    }
    vec_free(&history->scans);
    query_free(history->wanted_jobs);
    if (history->prev)
        DL_DELETE2(request->server->requests->readers, request, history.prev, history.next);
}
