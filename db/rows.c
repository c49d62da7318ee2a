#include "db/rows.h"

const char *const column_names[COLUMN_COUNT] = {"id",      "created",  "queued",      "eligible",
                                                "started", "finished", "exit_status", "owner",
                                                "queue",   "project",  "name",        "state"};

struct blob blob_copy(struct bytes bytes)
{
    return (struct blob){xmemdup(bytes.data, bytes.size), bytes.size};
}

struct bytes blob_bytes(struct blob blob)
{
    return (struct bytes){blob.data ? blob.data : "", blob.size};
}

void row_free(struct row *row)
{
    for (size_t i = 0; i < COUNT_OF(row->blobs); i++)
        free(row->blobs[i].data);
}

void rows_free(row_list *rows)
{
    vec_each(row, rows)
        row_free(row);
    vec_free(rows);
}

void batch_free(struct batch *batch)
{
    for (size_t table = 0; batch && table < TABLE_COUNT; table++)
        rows_free(&batch->tables[table]);
    free(batch);
}

void conditions_free(condition_list *conditions)
{
    vec_each(condition, conditions)
        strings_free(&condition->texts);
    vec_free(conditions);
}

struct query *query_create(enum query_kind kind, void *asker)
{
    struct query *query = NEW(struct query);
    query->kind = kind;
    query->asker = asker;
    return query;
}

void query_free(struct query *query)
{
    if (!query)
        return;
    vec_free(&query->numbers);
    vec_each(key, &query->keys)
        free(key->data);
    vec_free(&query->keys);
    conditions_free(&query->conditions);
    rows_free(&query->answer);
    free(query);
}
