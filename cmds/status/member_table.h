/* `qstat --members`: the members of job sets. */
#pragma once

#include "common/proto/requests.h"
#include "common/render/json.h"

/* Zeroed is as narrow as the titles. */
struct member_table {
    size_t id, queue, request;
};

void member_table_fit(struct member_table *table, const struct listed_job *job);
void member_table_header(struct buf *out, struct member_table *table);
void member_table_rows(struct buf *out, const struct member_table *table,
                       const struct listed_job *job);

void members_json(struct json *json, const struct listed_job *job);

/* What a member asks for, in the form of -L. Either text may be NULL. The caller frees it. */
char *member_request(const wire_value *resources, const char *name, const char *after);
