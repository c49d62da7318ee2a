#include "db/params.h"

#include <assert.h>
#include <endian.h>

#include "common/base/text.h"
#include "db/packing.h"

enum {
    OID_BYTEA = 17,
    OID_INT8 = 20,
};

static void add_int32(struct buf *value, size_t number)
{
    uint32_t big_endian = htobe32((uint32_t)number);
    buf_add(value, &big_endian, sizeof big_endian);
}

static void add_int64(struct buf *value, int64_t number)
{
    uint64_t big_endian = htobe64((uint64_t)number);
    buf_add(value, &big_endian, sizeof big_endian);
}

static struct buf *next_param(struct params *params)
{
    assert(params->count < MAX_PARAMS);
    return &params->values[params->count++];
}

void params_add_number(struct params *params, int64_t number)
{
    add_int64(next_param(params), number);
}

/* `width` is 0 for an array of one dimension. */
static void begin_array(struct params *params, Oid type, size_t count, size_t width)
{
    const size_t dimensions = width ? 2 : 1, has_nulls = 0, lower_bound = 1;
    const size_t header[] = {dimensions, has_nulls, type, count, lower_bound, width, lower_bound};
    struct buf *value = next_param(params);
    for (size_t i = 0; i < COUNT_OF(header) - (width ? 0 : 2); i++)
        add_int32(value, header[i]);
}

void params_begin_numbers(struct params *params, size_t count)
{
    begin_array(params, OID_INT8, count, 0);
}

void params_begin_blobs(struct params *params, size_t count)
{
    begin_array(params, OID_BYTEA, count, 0);
}

void params_expect(struct params *params, size_t count, size_t size)
{
    buf_reserve(&params->values[params->count - 1], count * sizeof(uint32_t) + size);
}

void params_item_number(struct params *params, int64_t number)
{
    add_int32(&params->values[params->count - 1], sizeof number);
    add_int64(&params->values[params->count - 1], number);
}

void params_item_blob(struct params *params, struct blob blob)
{
    add_int32(&params->values[params->count - 1], blob.size);
    buf_add(&params->values[params->count - 1], blob.data, blob.size);
}

void params_add_summaries(struct params *params, const row_list *summaries)
{
    begin_array(params, OID_INT8, summaries->count, COUNT_OF(summaries->items->numbers));
    vec_each(row, summaries)
        for (size_t i = 0; i < COUNT_OF(row->numbers); i++)
            params_item_number(params, row->numbers[i]);
    begin_array(params, OID_BYTEA, summaries->count, COUNT_OF(summaries->items->blobs));
    vec_each(row, summaries)
        for (size_t i = 0; i < COUNT_OF(row->blobs); i++)
            params_item_blob(params, row->blobs[i]);
}

void params_free(struct params *params)
{
    while (params->count)
        buf_free(&params->values[--params->count]);
}

bool params_send(PGconn *connection, const char *statement, const struct params *params)
{
    const char *values[MAX_PARAMS];
    int sizes[MAX_PARAMS], formats[MAX_PARAMS];
    for (int i = 0; i < params->count; i++) {
        values[i] = params->values[i].data;
        sizes[i] = (int)params->values[i].size;
        formats[i] = BINARY_FORMAT;
    }
    if (strchr(statement, ' '))
        return PQsendQueryParams(connection, statement, params->count, NULL, values, sizes, formats,
                                 BINARY_FORMAT);
    return PQsendQueryPrepared(connection, statement, params->count, values, sizes, formats,
                               BINARY_FORMAT);
}

static struct row read_row(const PGresult *result, int at)
{
    struct row row = {0};
    size_t numbers = 0, blobs = 0;
    for (int column = 0; column < PQnfields(result); column++) {
        struct bytes field = {PQgetvalue(result, at, column),
                              (size_t)PQgetlength(result, at, column)};
        assert(numbers < COUNT_OF(row.numbers) || PQftype(result, column) != OID_INT8);
        if (PQftype(result, column) == OID_INT8) {
            uint64_t big_endian = 0;
            memcpy(&big_endian, field.data, field.size);
            row.numbers[numbers++] = (int64_t)be64toh(big_endian);
        } else {
            const char *name = PQfname(result, column);
            bool packed = text_equal(name, "record") || text_equal(name, "line");
            row.blobs[blobs++] = packed ? blob_unpack(field) : blob_copy(field);
        }
    }
    return row;
}

bool result_add_rows_within(const PGresult *result, size_t most_bytes, row_list *rows)
{
    size_t bytes = 0;
    for (int at = 0; at < PQntuples(result) && bytes <= most_bytes; at++) {
        struct row row = read_row(result, at);
        bytes += row.blobs[0].size;
        vec_push(rows, row);
    }
    return bytes > most_bytes;
}

void result_add_rows(const PGresult *result, row_list *rows)
{
    result_add_rows_within(result, SIZE_MAX, rows);
}
