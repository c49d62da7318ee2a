#include "tests/simulation/database.h"

#include <inttypes.h>

#include "tests/simulation/books.h"
#include "tests/simulation/budgets.h"
#include "tests/simulation/graphs.h"
#include "tests/simulation/head.h"
#include "tests/simulation/promises.h"

enum {
    LONGEST_OUTAGE_MS = 5000
};

static row_list tables[TABLE_COUNT];
static struct counters writer = {.next_job = 1, .next_accounting = 1};
static int64_t down_until_ms;

/* What the server waits for, and whether it is done but for the server's hearing of it. */
static struct batch *pending;
static VEC(struct query *) queries;
static bool written, looked_up;

static bool blobs_equal(struct blob a, struct blob b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

static bool same_key(enum table table, const struct row *a, const struct row *b)
{
    if (table == TABLE_OBJECT || table == TABLE_CONTENT || table == TABLE_REPLY)
        return blobs_equal(a->blobs[0], b->blobs[0]);
    return a->numbers[0] == b->numbers[0] &&
           (table != TABLE_SUBJOB || a->numbers[1] == b->numbers[1]);
}

static struct row *find(enum table table, const row_list *rows, const struct row *key)
{
    vec_each(row, rows)
        if (same_key(table, row, key))
            return row;
    return NULL;
}

static void store(enum table table, const struct row *row)
{
    struct row *old = find(table, &tables[table], row), copy = *row;
    require(!old || table != TABLE_ACCOUNTING, "accounting row %" PRId64 " is written twice",
            row->numbers[0]);
    if (old && (table == TABLE_CONTENT || table == TABLE_REPLY))
        return;
    for (size_t i = 0; i < COUNT_OF(copy.blobs); i++) {
        copy.blobs[i] = blob_copy(blob_bytes(row->blobs[i]));
        free(old ? old->blobs[i].data : NULL);
    }
    if (old)
        *old = copy;
    else
        vec_push(&tables[table], copy);
}

static void land(const struct batch *batch)
{
    if (batch->counters.sequence == writer.sequence)
        return;
    require(batch->counters.epoch == writer.epoch &&
                batch->counters.sequence == writer.sequence + 1,
            "batch %" PRId64 " is out of turn", batch->counters.sequence);
    trace("database: batch %" PRId64 " lands", batch->counters.sequence);
    writer = batch->counters;
    /* Nothing here searches, so the summaries are left out. */
    for (enum table table = 0; table < TABLE_HISTORY; table++) {
        vec_each(row, &batch->tables[table]) {
            require(table == TABLE_CONTENT || table == TABLE_REPLY ||
                        find(table, &batch->tables[table], row) == row,
                    "a batch has one row twice, which PostgreSQL refuses");
            store(table, row);
        }
    }
    vec_each(row, &batch->tables[TABLE_ACCOUNTING])
        books_enter(row->blobs[0].data);
    vec_each(row, &batch->tables[TABLE_JOB])
        promises_job_stored(row);
    vec_each(row, &batch->tables[TABLE_SUBJOB])
        if (row->numbers[1] >= 0)
            promises_subjob_stored(row);
    graphs_check(batch);
    budgets_check_batch(batch);
}

bool database_is_up(void)
{
    return world.now_ms >= down_until_ms;
}

int64_t database_next_event(void)
{
    return writer.next_event;
}

static void restore(struct server *server, enum table table, struct row row)
{
    struct error err;
    require(server_restore(server, table, &row, &err), "the server cannot start: %s", err.text);
}

void database_start(struct server *server)
{
    writer.epoch++;
    writer.next_event++;
    vec_each(row, &tables[TABLE_OBJECT])
        if (row->blobs[1].size)
            restore(server, TABLE_OBJECT, (struct row){.blobs = {row->blobs[1], row->blobs[0]}});
    for (int64_t id = 1; id < writer.next_job; id++) {
        const struct row *row = find(TABLE_JOB, &tables[TABLE_JOB], &(struct row){.numbers = {id}});
        if (row && !row->numbers[1])
            restore(server, TABLE_JOB, (struct row){{id}, {row->blobs[2]}});
    }
    vec_each(row, &tables[TABLE_SUBJOB])
        if (!row->numbers[2])
            restore(server, TABLE_SUBJOB, *row);
    server_open(server, writer);
}

void database_commit(struct batch *batch)
{
    require(!pending, "two batches are under way");
    pending = batch;
    written = false;
}

void database_query(struct query *query)
{
    vec_push(&queries, query);
}

void database_server_died(void)
{
    if (pending && one_in(2))
        land(pending);
    batch_free(pending);
    pending = NULL;
    vec_each(query, &queries)
        query_free(*query);
    vec_free(&queries);
    looked_up = false;
}

bool database_write(void)
{
    if (!pending || !database_is_up())
        return false;
    if (!written) {
        land(pending);
        written = true;
        return true;
    }
    trace("database -> server: committed");
    batch_free(pending);
    pending = NULL;
    server_committed(head_wake());
    return true;
}

static void answer(struct query *query, int64_t number, struct blob first, struct blob second)
{
    vec_push(&query->answer,
             (struct row){{number}, {blob_copy(blob_bytes(first)), blob_copy(blob_bytes(second))}});
}

static void look_up_keys(struct query *query, enum table table)
{
    vec_each(key, &query->keys) {
        const struct row *row = find(table, &tables[table], &(struct row){.blobs = {*key}});
        if (row)
            answer(query, 0, row->blobs[1], row->blobs[0]);
    }
}

static void look_up(struct query *query)
{
    const int64_t *asked = query->numbers.items;
    switch (query->kind) {
    case QUERY_CONTENTS:
        look_up_keys(query, TABLE_CONTENT);
        break;
    case QUERY_REPLY:
        look_up_keys(query, TABLE_REPLY);
        break;
    case QUERY_JOBS:
        vec_each(row, &tables[TABLE_JOB])
            vec_each(id, &query->numbers)
                if (row->numbers[0] == *id)
                    answer(query, *id, row->blobs[2], (struct blob){0});
        break;
    case QUERY_SUBJOBS:
        vec_each(row, &tables[TABLE_SUBJOB])
            if (row->numbers[0] == asked[0] && row->numbers[1] >= asked[1] &&
                row->numbers[1] <= asked[2])
                answer(query, row->numbers[1], row->blobs[0], (struct blob){0});
        break;
    default:
        broken("the simulated database has no query of kind %d", query->kind);
    }
}

bool database_read(void)
{
    if (!queries.count || !database_is_up())
        return false;
    struct query *query = queries.items[0];
    looked_up = !looked_up;
    if (looked_up) {
        look_up(query);
        return true;
    }
    trace("database -> server: %zu rows for a query of kind %d", query->answer.count, query->kind);
    vec_remove(&queries, 0);
    server_answered(head_wake(), query);
    return true;
}

/* Whether or not the batch has landed, db/ sends it again, and its query too. */
bool database_fail(void)
{
    trace("FAULT: the database goes away");
    down_until_ms = world.now_ms + roll(LONGEST_OUTAGE_MS);
    if (looked_up)
        rows_free(&queries.items[0]->answer);
    written = looked_up = false;
    return true;
}
