/* Parameters and results in PostgreSQL's binary format, which needs no quoting. */
#pragma once

#include <libpq-fe.h>

#include "db/rows.h"

enum {
    MAX_PARAMS = 40,
    BINARY_FORMAT = 1,
};

/* Zeroed is empty. */
struct params {
    struct buf values[MAX_PARAMS];
    int count;
};

void params_add_number(struct params *params, int64_t number);

/* Begin an array, then add exactly `count` items. */
void params_begin_numbers(struct params *params, size_t count);
void params_begin_blobs(struct params *params, size_t count);

/* Optional, after either: makes room for `count` items that have `size` bytes in all. */
void params_expect(struct params *params, size_t count, size_t size);
void params_item_number(struct params *params, int64_t number);
void params_item_blob(struct params *params, struct blob blob);

/* Adds two arrays, of their numbers and of their texts, which each have a row for each summary. */
void params_add_summaries(struct params *params, const row_list *summaries);

void params_free(struct params *params);

/* Sends a statement, or the one-word name of a prepared one, and asks for binary results. */
bool params_send(PGconn *connection, const char *statement, const struct params *params);

/* The bigint columns of a binary result fill `numbers` in order, and the others `blobs`. Those
 * named `record` and `line` are unpacked. */
void result_add_rows(const PGresult *result, row_list *rows);

/* The same, up to the row that takes their first blobs past `most_bytes`. True if one did. */
bool result_add_rows_within(const PGresult *result, size_t most_bytes, row_list *rows);
