/* Reads amounts from an accounting record. It keeps the first field that was wrong, so that a
 * record is read as a flat list of fields and checked once. */
#pragma once

#include "common/pbs/log_record.h"
#include "common/pbs/value.h"

struct log_fields {
    const struct log_record *record;
    int64_t largest;   /* of any amount but a size */
    const char *wrong; /* a field's name, or NULL */
};

void log_fields_blame(struct log_fields *fields, const char *name);

/* For log_fields_amount. */
int64_t log_fields_parse(struct log_fields *fields, const char *name, const char *text,
                         enum value_type type, int64_t fallback);

/* These two are inline for the sake of log_record_get. */
static inline __attribute__((always_inline)) void log_fields_require(struct log_fields *fields,
                                                                     const char *name)
{
    if (!log_record_get(fields->record, name))
        log_fields_blame(fields, name);
}

/* Gives `fallback` if the field is absent, or wrong. A negative amount is wrong. */
static inline __attribute__((always_inline)) int64_t log_fields_amount(struct log_fields *fields,
                                                                       const char *name,
                                                                       enum value_type type,
                                                                       int64_t fallback)
{
    const char *text = log_record_get(fields->record, name);
    return text ? log_fields_parse(fields, name, text, type, fallback) : fallback;
}

/* False, with `err`, if a field was wrong. */
bool log_fields_check(const struct log_fields *fields, struct error *err);
