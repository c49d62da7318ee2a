#include "db/reader.h"

#include "db/link.h"
#include "db/queries.h"
#include "db/sql.h"

struct turn {
    char *statement;
    struct params params;
    struct query *query; /* or else `done`, or neither */
    void (*done)(void *context, const PGresult *result);
    void *context;
};

struct reader {
    void (*answered)(void *context, struct query *query);
    void *context;
    struct link *link;
    VEC(struct turn *) turns; /* the first is running */
};

static bool prepare(PGconn *connection, struct error *err)
{
    AUTO_BUF struct buf sql = {0};
    /* Once glibc has freed a block this large, it keeps the memory of one page of runs for the
     * next. Faulting that in anew would take a third of PostgreSQL's time. */
    buf_add_text(&sql, "SELECT length(repeat(repeat('x', 4096), 1024));");
    buf_add_text(&sql, sql_summaries);
    queries_prepare(&sql);
    return connection_execute(connection, buf_text(&sql), err) &&
           connection_prepare(connection, "prune", sql_prune, err);
}

static void run_first(struct reader *reader)
{
    struct turn *turn = reader->turns.items[0];
    link_run(reader->link, turn->statement, &turn->params);
}

static void put_in_line(struct reader *reader, struct turn *turn)
{
    vec_push(&reader->turns, turn);
    if (reader->turns.count == 1)
        run_first(reader);
}

void reader_ask(struct reader *reader, struct query *query)
{
    struct turn *turn = NEW(struct turn);
    turn->statement = query_statement(query);
    turn->query = query;
    params_begin_numbers(&turn->params, query->numbers.count);
    vec_each(number, &query->numbers)
        params_item_number(&turn->params, *number);
    params_begin_blobs(&turn->params, query->keys.count);
    vec_each(key, &query->keys)
        params_item_blob(&turn->params, *key);
    put_in_line(reader, turn);
}

void reader_run(struct reader *reader, const char *statement, struct params *params,
                void (*done)(void *context, const PGresult *result), void *context)
{
    struct turn *turn = NEW(struct turn);
    *turn = (struct turn){xstrdup(statement), *params, NULL, done, context};
    *params = (struct params){0};
    put_in_line(reader, turn);
}

static void turn_free(struct turn *turn)
{
    params_free(&turn->params);
    free(turn->statement);
    free(turn);
}

static void on_answered(void *context, const PGresult *result)
{
    struct reader *reader = context;
    struct turn *turn = reader->turns.items[0];
    struct query *query = turn->query;
    vec_remove(&reader->turns, 0);
    if (reader->turns.count)
        run_first(reader);
    if (query) {
        query->cut = result_add_rows_within(result, query_most_bytes(query), &query->answer);
        reader->answered(reader->context, query);
    } else if (turn->done) {
        turn->done(turn->context, result);
    }
    turn_free(turn);
}

struct reader *reader_create(struct ev_loop *loop, const char *conninfo,
                             void (*answered)(void *context, struct query *query), void *context)
{
    static const struct link_handlers handlers = {prepare, on_answered};
    struct reader *reader = NEW(struct reader);
    reader->answered = answered;
    reader->context = context;
    reader->link = link_create(loop, conninfo, &handlers, reader);
    return reader;
}

void reader_destroy(struct reader *reader)
{
    link_destroy(reader->link);
    vec_each(turn, &reader->turns) {
        query_free((*turn)->query);
        turn_free(*turn);
    }
    vec_free(&reader->turns);
    free(reader);
}

bool reader_is_broken(const struct reader *reader)
{
    return link_is_broken(reader->link);
}
