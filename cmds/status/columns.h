/* qstat --columns: a table of the attributes that the user chooses. */
#pragma once

#include "common/pbs/attribute.h"
#include "common/proto/requests.h"
#include "common/render/json.h"

struct chosen_column {
    char *title; /* as it was typed */
    enum column_source {
        FROM_ATTRIBUTE,
        FROM_ID,
        FROM_USER,
        FROM_CAUSE,
        FROM_OUTCOME,
    } source;
    enum job_attribute attribute;
    char *resource; /* within the attribute, or NULL */
    size_t width;
};

typedef VEC(struct chosen_column) chosen_columns;

/* Adds those of a list between commas. */
bool columns_add(chosen_columns *columns, const char *list, struct error *err);

/* What the jobs must be listed with, besides `outcomes`. */
strings columns_attributes(const chosen_columns *columns);

/* Widens the columns, so that nothing is cut. */
void columns_fit(chosen_columns *columns, const struct listed_job *job);

void columns_header(struct buf *out, const chosen_columns *columns);
void columns_row(struct buf *out, const chosen_columns *columns, const struct listed_job *job);
void columns_json(struct json *json, const chosen_columns *columns, const struct listed_job *job);
void columns_free(chosen_columns *columns);
