/* Reads the records of an accounting log, Quiver's or OpenPBS's:
 * `12/31/2026 10:05:00;E;7.head;user=ann account="a%20b" ...` */
#pragma once

#include <time.h>

#include "common/base/lines.h"
#include "common/base/text.h"

struct log_field {
    const char *name, *value; /* the value is unquoted and percent-decoded */
    size_t name_size;
    uint32_t earlier; /* in its bucket: a field's position plus one, or 0 */
};

enum {
    LOG_BUCKETS = 128
};

/* Zeroed is ready, and one serves any number of reads. Its texts last until the next. */
struct log_record {
    struct tm stamp; /* in the server's time zone; for mktime */
    char type;
    const char *id;
    VEC(struct log_field) fields; /* words without `=` are left out */
    struct buf line;              /* as it was written */
    struct buf pieces;
    uint32_t buckets[LOG_BUCKETS]; /* the last field of each, as in `earlier` */
};

#define AUTO_LOG_RECORD __attribute__((cleanup(log_record_free)))

/* Whether a line opens as a record does, with a date, a time and a type. */
bool is_log_record(const char *line);

/* The same, and with a job's id rather than a reservation's or the licence counts'. */
bool is_job_record(const char *line);

/* A record takes several lines where OpenPBS wrote a line break within quotes. */
enum read_result log_record_read(struct lines *lines, struct log_record *record, struct error *err);

/* The same for a whole record that is at hand. False if it is damaged. */
bool log_record_parse(struct log_record *record, const char *line, size_t size);

void log_record_free(struct log_record *record);

static inline size_t log_bucket(const char *name, size_t size)
{
    return (size * 29 + (size_t)name[size / 2] * 7 + (size_t)name[size ? size - 1 : 0]) %
           LOG_BUCKETS;
}

/* The first of that name, or NULL. Inline, so that the compiler finds a literal's bucket. */
static inline __attribute__((always_inline)) const char *
log_record_get(const struct log_record *record, const char *name)
{
    size_t size = strlen(name);
    const char *value = NULL;
    for (uint32_t at = record->buckets[log_bucket(name, size)]; at;) {
        const struct log_field *field = &record->fields.items[at - 1];
        if (field->name_size == size && memcmp(field->name, name, size) == 0)
            value = field->value;
        at = field->earlier;
    }
    return value;
}
