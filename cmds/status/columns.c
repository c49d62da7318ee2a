#include "cmds/status/columns.h"

#include <strings.h>

#include "common/pbs/accounts.h"
#include "common/render/cells.h"
#include "common/render/values.h"

static const struct short_name {
    const char *name;
    enum column_source source;
    enum job_attribute attribute;
    const char *resource;
} short_names[] = {
    {"id", FROM_ID, JOB_STATE, NULL},
    {"name", FROM_ATTRIBUTE, JOB_NAME, NULL},
    {"user", FROM_USER, JOB_OWNER, NULL},
    {"state", FROM_ATTRIBUTE, JOB_STATE, NULL},
    {"exit", FROM_ATTRIBUTE, JOB_EXIT_STATUS, NULL},
    {"cause", FROM_CAUSE, JOB_STATE, NULL},
    {"outcome", FROM_OUTCOME, JOB_STATE, NULL},
    {"nodes", FROM_ATTRIBUTE, JOB_EXEC_HOST, NULL},
    {"ncpus", FROM_ATTRIBUTE, JOB_RESOURCE_LIST, "ncpus"},
    {"mem", FROM_ATTRIBUTE, JOB_RESOURCES_USED, "mem"},
    {"cput", FROM_ATTRIBUTE, JOB_RESOURCES_USED, "cput"},
    {"walltime", FROM_ATTRIBUTE, JOB_RESOURCES_USED, "walltime"},
};

static bool read_column(const char *title, struct chosen_column *column, struct error *err)
{
    for (const struct short_name *row = short_names; row < short_names + COUNT_OF(short_names);
         row++) {
        if (strcasecmp(row->name, title) == 0) {
            *column = (struct chosen_column){.source = row->source,
                                             .attribute = row->attribute,
                                             .resource = xstrdup(row->resource)};
            return true;
        }
    }
    const char *dot = strchrnul(title, '.');
    AUTO_FREE char *name = xmemdup(title, (size_t)(dot - title));
    const struct attribute *attribute = attribute_find(KIND_JOB, name);
    if (!attribute || attribute->flags & ATTR_HIDDEN)
        return fail_plain(err, E_BAD_VALUE,
                          "'%.80s' is no column. Use id, name, user, state, exit, cause, outcome, "
                          "nodes, ncpus, mem, cput, walltime, or an attribute of qstat -f",
                          title);
    column->attribute = attribute - job_attributes;
    bool has_parts = attribute->flags & ATTR_RESOURCES || column->attribute == JOB_VARIABLE_LIST;
    if (has_parts ? !*dot || !dot[1] : *dot)
        return fail_plain(err, E_BAD_VALUE, "'%.80s' should be %s%s", title, attribute->name,
                          has_parts ? ".NAME" : "");
    column->resource = *dot ? xstrdup(dot + 1) : NULL;
    return true;
}

bool columns_add(chosen_columns *columns, const char *list, struct error *err)
{
    AUTO_STRINGS strings titles = text_split(list, ',');
    vec_each(title, &titles) {
        struct chosen_column column = {0};
        vec_each(earlier, columns)
            if (text_equal(earlier->title, *title))
                return fail_plain(err, E_BAD_VALUE, "'%.80s' is named twice", *title);
        if (!read_column(*title, &column, err))
            return false;
        column.title = xstrdup(*title);
        widen(&column.width, *title);
        vec_push(columns, column);
    }
    return titles.count || fail_plain(err, E_BAD_VALUE, "it is empty");
}

strings columns_attributes(const chosen_columns *columns)
{
    strings names = {0};
    vec_each(column, columns)
        vec_push(&names, xstrdup(job_attributes[column->attribute].name));
    return names;
}

static const wire_value *value_of(const struct chosen_column *column, const struct listed_job *job)
{
    const wire_value *value = get(job->attributes, job_attributes[column->attribute].name);
    return column->resource ? get(value, column->resource) : value;
}

/* NULL if the job has none. The caller frees it. */
static char *text_of(const struct chosen_column *column, const struct listed_job *job)
{
    const wire_value *value = value_of(column, job);
    switch (column->source) {
    case FROM_ID:
        return xstrdup(job->id);
    case FROM_CAUSE:
        return xstrdup(job->cause);
    case FROM_OUTCOME:
        return xstrdup(job->outcome);
    case FROM_USER:
        return name_without_host(as_str(value));
    default:
        return value ? value_text(value, "") : NULL;
    }
}

void columns_fit(chosen_columns *columns, const struct listed_job *job)
{
    vec_each(column, columns) {
        AUTO_FREE char *text = text_of(column, job);
        widen(&column->width, text ? text : "--");
    }
}

static void add_cell(struct buf *out, const chosen_columns *columns,
                     const struct chosen_column *column, const char *text)
{
    bool is_last = column == &columns->items[columns->count - 1];
    cell_whole(out, text, is_last ? 0 : column->width);
    if (is_last)
        end_row(out);
}

void columns_header(struct buf *out, const chosen_columns *columns)
{
    vec_each(column, columns)
        add_cell(out, columns, column, column->title);
    vec_each(column, columns) {
        add_repeated(out, '-', column->width);
        buf_add_char(out, ' ');
    }
    end_row(out);
}

void columns_row(struct buf *out, const chosen_columns *columns, const struct listed_job *job)
{
    vec_each(column, columns) {
        AUTO_FREE char *text = text_of(column, job);
        add_cell(out, columns, column, text ? text : "--");
    }
}

void columns_json(struct json *json, const chosen_columns *columns, const struct listed_job *job)
{
    json_open(json, job->id, '{');
    vec_each(column, columns) {
        AUTO_FREE char *text = text_of(column, job);
        if (text && column->source == FROM_ATTRIBUTE)
            json_value(json, column->title, value_of(column, job), TIME_LOCAL);
        else if (text)
            json_string(json, column->title, text);
    }
    json_close(json, '}');
}

void columns_free(chosen_columns *columns)
{
    vec_each(column, columns) {
        free(column->title);
        free(column->resource);
    }
    vec_free(columns);
}
