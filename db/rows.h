/* What passes between the server's core and the database, as plain data. */
#pragma once

#include "common/base/text.h"
#include "common/base/vec.h"
#include "common/base/wire.h"

/* Owns its bytes. */
struct blob {
    char *data;
    size_t size;
};

struct blob blob_copy(struct bytes bytes);
struct bytes blob_bytes(struct blob blob);

/* The columns that are searched. A summary is a row that has them in this order: the numbers, then
 * the texts. db/migrations/0002_search_columns.sql says what they hold. */
enum column {
    COLUMN_ID,
    COLUMN_CREATED,
    COLUMN_QUEUED,
    COLUMN_ELIGIBLE,
    COLUMN_STARTED,
    COLUMN_FINISHED,
    COLUMN_EXIT_STATUS,
    COLUMN_OWNER,
    COLUMN_QUEUE,
    COLUMN_PROJECT,
    COLUMN_NAME,
    COLUMN_STATE,
    COLUMN_COUNT,
    FIRST_TEXT_COLUMN = COLUMN_OWNER,
};

enum {
    /* Texts are stored and compared up to here. An index would refuse a long one, and its batch. */
    MAX_COLUMN_SIZE = 255,
    /* The blob after a summary's texts. A run's has its packed form (common/pbs/charge.h). */
    PACKED_BLOB = COLUMN_COUNT - FIRST_TEXT_COLUMN,
};

extern const char *const column_names[COLUMN_COUNT];

/* Every table's rows have this one form. Each use says what the fields hold. */
struct row {
    int64_t numbers[FIRST_TEXT_COLUMN];
    struct blob blobs[PACKED_BLOB + 1];
};

typedef VEC(struct row) row_list;

void row_free(struct row *row);
void rows_free(row_list *rows);

enum table {
    TABLE_JOB,        /* id, finished or 0; owner, content hashes, record */
    TABLE_SUBJOB,     /* job, index, finished or 0; record */
    TABLE_ACCOUNTING, /* serial, job, time; one or more lines, owner */
    TABLE_OBJECT,     /* KIND/NAME, record or nothing to delete it */
    TABLE_CONTENT,    /* hash, body */
    TABLE_REPLY,      /* token, frame */
    TABLE_ERASED,     /* the id of a job to drop from history */
    TABLE_HISTORY,    /* the summary of a job that has finished */
    TABLE_CHARGE,     /* the summary of a run's E or R record */
    TABLE_COUNT,
};

/* The counters of the writer's row. */
struct counters {
    int64_t epoch, sequence, next_job, next_accounting, next_event;
};

/* What one transaction writes. */
struct batch {
    struct counters counters;
    int64_t time;
    row_list tables[TABLE_COUNT];
};

void batch_free(struct batch *batch);

/* Each says what it asks by; then what a row of the answer holds. */
enum query_kind {
    QUERY_JOBS,       /* ids: id, record */
    QUERY_HISTORY,    /* least id and how many, and conditions: id, record */
    QUERY_SUBJOBS,    /* job, first and last index: index, record */
    QUERY_CONTENTS,   /* hashes: body, hash */
    QUERY_REPLY,      /* a token: frame */
    QUERY_ACCOUNTING, /* a job: serial, line */
    QUERY_LOG_PAGE,   /* least serial, how many, least time, and owners or none: serial, line */
    QUERY_JOB_PAGE,   /* the same, with a job in place of the time */
    QUERY_CHARGES, /* least place, how many, owners or none, and conditions: count, last place, all
                      packed */
    QUERY_RUN_LINES, /* the same, from a serial: serial, line of the rows that hold them */
    QUERY_STORE,     /* writes a content, by its hash and body, outside any batch: nothing */
    QUERY_KIND_COUNT,
};

struct condition {
    enum column column;
    int64_t least, most; /* for a number */
    strings texts;       /* for a text, which is one of these */
};

typedef VEC(struct condition) condition_list;

void conditions_free(condition_list *conditions);

#define AUTO_CONDITIONS __attribute__((cleanup(conditions_free)))

struct query {
    enum query_kind kind;
    VEC(int64_t) numbers;
    VEC(struct blob) keys;
    condition_list conditions;
    row_list answer;
    bool cut; /* the answer ends early, because its rows are large */
    void *asker;
};

struct query *query_create(enum query_kind kind, void *asker);
void query_free(struct query *query);
