#include "db/queries.h"

#include <inttypes.h>

enum {
    PAGE_BYTES = 1 << 20,
    ANSWER_BYTES = 128 << 20,
    MOST_OWNERS_SINGLY = 32, /* each may cost a page of its own */
};

/* A row that is not `shown` comes back empty, so that the limit bounds the work. */
#define ACCOUNTING_PAGE(shown, among)                                                              \
    "SELECT serial, CASE WHEN " shown " AND (cardinality($2) = 0 OR owner = ANY ($2))"             \
    " THEN line ELSE '' END AS line FROM quiver.accounting"                                        \
    " WHERE " among " AND serial >= $1[1] ORDER BY serial LIMIT $1[2]"

/* A table of summaries. */
struct searched {
    const char *table, *columns, *order;
    const char *from; /* the condition of a page's start */
};

/* A run's place is its id and nth, as one number. */
#define PLACE "(id << 24 | nth)"

static const struct searched history = {"history", "id", "id", "id >= $1[1]"};
#define OF_OWNERS                                                                                  \
    " AND (cardinality($2) = 0 OR (SELECT owner FROM quiver.accounting WHERE serial = id) = ANY "  \
    "($2))"
static const struct searched charge = {"charge", "id, nth, packed", "id, nth",
                                       "id >= $1[1] >> 24 AND " PLACE " >= $1[1]" OF_OWNERS};
static const struct searched charged_rows = {"charge", "id, nth", "id, nth",
                                             "id >= $1[1]" OF_OWNERS};

static const struct {
    const char *name, *sql; /* a search has no name, and reads what it has `found` */
    size_t most_bytes; /* if it is cut; its columns are then a rising number and a packed blob */
    const char *blob;
    const struct searched *searched;
} queries[QUERY_KIND_COUNT] = {
    [QUERY_JOBS] = {"jobs", "SELECT id, record FROM quiver.job WHERE id = ANY ($1)", ANSWER_BYTES,
                    "record"},
    [QUERY_HISTORY] = {NULL,
                       "SELECT id, record FROM quiver.job WHERE id = ANY (ARRAY(TABLE found))",
                       PAGE_BYTES, "record", &history},
    [QUERY_SUBJOBS] = {"subjobs", "SELECT index, record FROM quiver.subjob"
                                  " WHERE job = $1[1] AND index BETWEEN $1[2] AND $1[3]"},
    [QUERY_CONTENTS] = {"contents", "SELECT body, hash FROM quiver.content WHERE hash = ANY ($2)"},
    [QUERY_STORE] = {"store", "INSERT INTO quiver.content (hash, stored, body)"
                              " VALUES ($2[1], extract(epoch FROM now()), $2[2])"
                              " ON CONFLICT (hash) DO UPDATE SET stored = excluded.stored"},
    [QUERY_REPLY] = {"reply", "SELECT frame FROM quiver.reply WHERE token = $2[1]"},
    [QUERY_ACCOUNTING] = {"accounting",
                          "SELECT serial, line FROM quiver.accounting"
                          " WHERE job = $1[1] ORDER BY serial LIMIT 20000",
                          ANSWER_BYTES, "line"},
    [QUERY_LOG_PAGE] = {"log_page", ACCOUNTING_PAGE("at >= $1[3]", "true"), PAGE_BYTES, "line"},
    [QUERY_JOB_PAGE] = {"job_page", ACCOUNTING_PAGE("true", "job = $1[3]"), PAGE_BYTES, "line"},
    /* As one row, since a row costs more to send than to find. */
    [QUERY_CHARGES] = {.sql = "SELECT count(*), max" PLACE ", string_agg(packed, '') FROM found",
                       .searched = &charge},
    [QUERY_RUN_LINES] = {NULL,
                         "SELECT serial, line FROM quiver.accounting"
                         " WHERE serial = ANY (ARRAY(SELECT id FROM found))",
                         PAGE_BYTES, "line", &charged_rows},
};

size_t query_most_bytes(const struct query *query)
{
    return queries[query->kind].most_bytes ? queries[query->kind].most_bytes : SIZE_MAX;
}

bool query_is_fetch(const struct query *query)
{
    return query->kind == QUERY_JOBS || query->kind == QUERY_SUBJOBS ||
           query->kind == QUERY_CONTENTS || query->kind == QUERY_REPLY;
}

bool query_reads_summaries(const struct query *query)
{
    return queries[query->kind].searched != NULL;
}

/* PostgreSQL cuts by the packed sizes, and the caller by the plain ones, which are no smaller. */
static void add_query(struct buf *sql, enum query_kind kind)
{
    const char *blob = queries[kind].blob;
    if (!blob) {
        buf_add_text(sql, queries[kind].sql);
        return;
    }
    buf_printf(
        sql,
        "SELECT key, %s FROM (SELECT *, sum(octet_length(%s)) OVER (ORDER BY key) AS so_far"
        " FROM (%s) AS page (key)) AS summed WHERE so_far - octet_length(%s) <= %zu ORDER BY key",
        blob, blob, queries[kind].sql, blob, queries[kind].most_bytes);
}

void queries_prepare(struct buf *sql)
{
    for (enum query_kind kind = 0; kind < QUERY_KIND_COUNT; kind++) {
        if (!queries[kind].name)
            continue;
        buf_printf(sql, "PREPARE %s (bigint[], bytea[]) AS ", queries[kind].name);
        add_query(sql, kind);
        buf_add_char(sql, ';');
    }
}

/* A user's text goes in as hexadecimal digits. */
static void add_texts(struct buf *sql, const strings *texts)
{
    vec_each(text, texts) {
        buf_add_text(sql, text == texts->items ? "decode('" : ", decode('");
        for (size_t i = 0; i < MAX_COLUMN_SIZE && (*text)[i]; i++)
            buf_printf(sql, "%02x", (unsigned char)(*text)[i]);
        buf_add_text(sql, "', 'hex')");
    }
}

static void add_condition(struct buf *sql, const struct condition *condition)
{
    const char *column = column_names[condition->column];
    if (condition->column < FIRST_TEXT_COLUMN) {
        buf_printf(sql, " AND %s BETWEEN %" PRId64 " AND %" PRId64, column, condition->least,
                   condition->most);
        return;
    }
    buf_printf(sql, " AND %s IN (", column);
    add_texts(sql, &condition->texts);
    buf_add_text(sql, condition->texts.count ? ")" : "NULL)");
}

/* `owners` is NULL, or the condition that `one_owner` stands in for. */
static void add_search(struct buf *sql, const struct query *query, const struct condition *owners)
{
    const struct searched *searched = queries[query->kind].searched;
    buf_printf(sql, "SELECT %s FROM quiver.%s WHERE %s", searched->columns, searched->table,
               searched->from);
    vec_each(condition, &query->conditions)
        if (condition == owners)
            buf_add_text(sql, " AND owner = one_owner");
        else
            add_condition(sql, condition);
    buf_printf(sql, " ORDER BY %s LIMIT $1[2]", searched->order);
}

/* A few owners are searched one by one. PostgreSQL would expect to meet their jobs soon, and so
 * read every job in order. */
static void add_found(struct buf *sql, const struct query *query)
{
    vec_each(condition, &query->conditions) {
        size_t count = condition->texts.count;
        if (condition->column != COLUMN_OWNER || count < 2 || count > MOST_OWNERS_SINGLY)
            continue;
        buf_add_text(sql, "SELECT of_one.* FROM (SELECT DISTINCT unnest(ARRAY[");
        add_texts(sql, &condition->texts);
        buf_add_text(sql, "])) AS owners (one_owner), LATERAL (");
        add_search(sql, query, condition);
        buf_printf(sql, ") AS of_one ORDER BY %s LIMIT $1[2]",
                   queries[query->kind].searched->order);
        return;
    }
    add_search(sql, query, NULL);
}

/* A search is planned for its own values, since those decide which index serves it. */
char *query_statement(const struct query *query)
{
    struct buf sql = {0};
    if (queries[query->kind].name)
        return xstrdup(queries[query->kind].name);
    buf_add_text(&sql, "WITH types AS (SELECT $1::bigint[], $2::bytea[]), found AS (");
    add_found(&sql, query);
    buf_add_text(&sql, ") ");
    add_query(&sql, query->kind);
    return buf_take(&sql);
}
