#include "db/db.h"

#include <inttypes.h>

#include "common/base/log.h"
#include "db/link.h"
#include "db/packing.h"
#include "db/queries.h"
#include "db/reader.h"
#include "db/sql.h"

enum {
    /* How long a command may go on retrying, and how long a content may go unused. */
    GRACE_SECONDS = 24 * 60 * 60,
    PRUNES_A_DAY = 24,
    COUNTER_PARAMS = 6,
    SUMMARY_PARAMS = 4,
    /* A search first waits for the summaries that are not filed, so they must stay few. */
    MOST_UNFILED = 1000,
};

static const ev_tstamp filing_delay_seconds = 1;

struct db {
    const struct db_handlers *handlers;
    void *context;
    struct link *writer;
    /* A search or a prune may take long. So what is fetched by its key, such as the script that a
     * start waits for, has a connection of its own. */
    struct reader *fetcher, *searcher;
    struct batch *batch;
    size_t unfiled; /* committed since filing was last put in line */
    struct ev_loop *loop;
    ev_timer filing;
    bool pruning;
    int64_t prunes, history_start, grace_start;
};

/* How many of a row's numbers and blobs each table uses, and which blobs are packed. The
 * summaries come last, and use all. */
static const struct {
    size_t numbers, blobs;
    packer *packers[COUNT_OF(((struct row *)0)->blobs)];
} columns[TABLE_HISTORY] = {
    [TABLE_JOB] = {2, 3, {[2] = record_pack}},
    [TABLE_SUBJOB] = {3, 1, {record_pack}},
    [TABLE_ACCOUNTING] = {3, 2, {lines_pack}},
    [TABLE_OBJECT] = {.blobs = 2},
    [TABLE_CONTENT] = {.blobs = 2},
    [TABLE_REPLY] = {.blobs = 2},
    [TABLE_ERASED] = {.numbers = 1},
};

/* A plan is made once, perhaps while its table is still small, and must suit a large one. */
static const char by_index[] = "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off";

static bool prepare_writer(PGconn *connection, struct error *err)
{
    AUTO_BUF struct buf call = {0};
    size_t count = COUNTER_PARAMS + SUMMARY_PARAMS;
    for (size_t table = 0; table < COUNT_OF(columns); table++)
        count += columns[table].numbers + columns[table].blobs;
    for (size_t i = 1; i <= count; i++)
        buf_printf(&call, "%s$%zu", i == 1 ? "SELECT pg_temp.commit_batch(" : ", ", i);
    buf_add_char(&call, ')');
    return connection_execute(connection, by_index, err) &&
           connection_execute(connection, sql_commit_batch, err) &&
           connection_prepare(connection, "commit", buf_text(&call), err);
}

static void add_columns(struct params *params, enum table table, const row_list *rows)
{
    for (size_t column = 0; column < columns[table].numbers; column++) {
        params_begin_numbers(params, rows->count);
        vec_each(row, rows)
            params_item_number(params, row->numbers[column]);
    }
    for (size_t column = 0; column < columns[table].blobs; column++) {
        AUTO_BUF struct buf scratch = {0};
        packer *pack = columns[table].packers[column];
        size_t size = 0;
        vec_each(row, rows)
            size += row->blobs[column].size;
        params_begin_blobs(params, rows->count);
        params_expect(params, rows->count, size);
        vec_each(row, rows) {
            struct blob blob = row->blobs[column];
            params_item_blob(params, pack ? pack(blob, &scratch) : blob);
        }
    }
}

void db_commit(struct db *db, struct batch *batch)
{
    const struct counters *counters = &batch->counters;
    const int64_t first[COUNTER_PARAMS] = {
        counters->epoch,    counters->sequence,        batch->time,
        counters->next_job, counters->next_accounting, counters->next_event};
    struct params params = {0};
    for (size_t i = 0; i < COUNTER_PARAMS; i++)
        params_add_number(&params, first[i]);
    for (enum table table = 0; table < COUNT_OF(columns); table++)
        add_columns(&params, table, &batch->tables[table]);
    params_add_summaries(&params, &batch->tables[TABLE_HISTORY]);
    params_add_summaries(&params, &batch->tables[TABLE_CHARGE]);
    db->batch = batch;
    link_run(db->writer, "commit", &params);
}

static void file_summaries(struct db *db)
{
    db->unfiled = 0;
    ev_timer_stop(db->loop, &db->filing);
    reader_run(db->searcher, "SELECT pg_temp.file_summaries()", &(struct params){0}, NULL, NULL);
}

static void on_filing_due(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    file_summaries(timer->data);
}

static void note_unfiled(struct db *db, size_t count)
{
    db->unfiled += count;
    if (db->unfiled >= MOST_UNFILED)
        file_summaries(db);
    else if (count && !ev_is_active(&db->filing))
        ev_timer_again(db->loop, &db->filing);
}

void db_query(struct db *db, struct query *query)
{
    if (db->unfiled && query_reads_summaries(query))
        file_summaries(db);
    reader_ask(query_is_fetch(query) ? db->fetcher : db->searcher, query);
}

static void on_committed(void *context, const PGresult *result)
{
    struct db *db = context;
    struct batch *batch = db->batch;
    if (!*PQgetvalue(result, 0, 0)) {
        log_line("the database is no longer at epoch %" PRId64 ", batch %" PRId64
                 ": another server has taken it over, or it was restored",
                 batch->counters.epoch, batch->counters.sequence - 1);
        db->handlers->deposed(db->context);
        return;
    }
    db->batch = NULL;
    note_unfiled(db, batch->tables[TABLE_HISTORY].count + batch->tables[TABLE_CHARGE].count +
                         batch->tables[TABLE_ERASED].count);
    db->handlers->committed(db->context, batch);
}

static void on_pruned(void *context, const PGresult *result);

static void prune_some(struct db *db)
{
    struct params params = {0};
    params_add_number(&params, db->history_start);
    params_add_number(&params, db->grace_start);
    params_add_number(&params, db->prunes % PRUNES_A_DAY);
    reader_run(db->searcher, "prune", &params, on_pruned, db);
}

static void on_pruned(void *context, const PGresult *result)
{
    struct db *db = context;
    db->pruning = *PQgetvalue(result, 0, 0);
    if (db->pruning)
        prune_some(db);
    else
        db->prunes++;
}

void db_prune(struct db *db, int64_t now, int64_t history_start)
{
    db->history_start = history_start;
    db->grace_start = now - GRACE_SECONDS;
    if (!db->pruning)
        prune_some(db);
    db->pruning = true;
}

struct db *db_open(struct ev_loop *loop, const char *conninfo, const struct db_handlers *handlers,
                   void *context)
{
    static const struct link_handlers writer = {prepare_writer, on_committed};
    struct db *db = NEW(struct db);
    db->handlers = handlers;
    db->context = context;
    db->writer = link_create(loop, conninfo, &writer, db);
    db->fetcher = reader_create(loop, conninfo, handlers->answered, context);
    db->searcher = reader_create(loop, conninfo, handlers->answered, context);
    db->loop = loop;
    ev_timer_init(&db->filing, on_filing_due, 0, filing_delay_seconds);
    db->filing.data = db;
    /* An earlier server may have left some. */
    file_summaries(db);
    return db;
}

bool db_lacks_connection(const struct db *db)
{
    return link_is_broken(db->writer) || reader_is_broken(db->fetcher) ||
           reader_is_broken(db->searcher);
}

void db_close(struct db *db)
{
    ev_timer_stop(db->loop, &db->filing);
    link_destroy(db->writer);
    reader_destroy(db->fetcher);
    reader_destroy(db->searcher);
    batch_free(db->batch);
    free(db);
}
