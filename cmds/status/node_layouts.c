#include "cmds/status/node_layouts.h"

#include <inttypes.h>

#include "cmds/status/full.h"
#include "common/pbs/size.h"
#include "common/pbs/value.h"
#include "common/render/cells.h"
#include "common/render/printable.h"

enum {
    NAME_WIDTH = 15,
    UNAVAILABLE_NAME_WIDTH = 20,
};

/* Each once. The server lists a job for every cpu that it holds. */
static strings running_jobs(const struct listed_object *node)
{
    strings ids = {0};
    wire_each(slot, get_list(node->attributes, "jobs")) {
        const char *text = as_str(slot) ? as_str(slot) : "";
        char *id = xmemdup(text, strcspn(text, "/"));
        if (strings_contain(&ids, id))
            free(id);
        else
            vec_push(&ids, id);
    }
    return ids;
}

static strings all_jobs(const struct listed_object *node)
{
    strings ids = running_jobs(node);
    wire_each(id, as_list(node->suspended_jobs))
        vec_push(&ids, xstrdup(as_str(id)));
    return ids;
}

/* Every attribute */

static void text_field(struct output *output, struct field field)
{
    buf_printf(&output->out, "     %s = ", field.name);
    if (strcmp(field.name, "jobs") == 0) {
        AUTO_STRINGS strings slots = text_split(field.value, ',');
        AUTO_FREE char *spaced = strings_join(&slots, ", ");
        printable_add(&output->out, spaced);
    } else {
        printable_add(&output->out, field.value);
    }
    buf_add_char(&output->out, '\n');
}

/* As in PBS, JSON leaves out what nobody holds. */
static void json_assigned(struct json *json, const char *key, const wire_value *assigned)
{
    json_open(json, key, '{');
    wire_each(pair, as_map(assigned)) {
        AUTO_FREE char *amount = value_text(&pair->val, "");
        if (strpbrk(amount, "123456789"))
            json_value(json, wire_key(pair), &pair->val, TIME_EPOCH);
    }
    json_close(json, '}');
}

static void full_json(struct json *json, const struct listed_object *node)
{
    AUTO_STRINGS strings jobs = running_jobs(node);
    json_open(json, node->name, '{');
    wire_each(pair, as_map(node->attributes)) {
        const char *key = wire_key(pair);
        if (strcmp(key, "jobs") == 0)
            json_strings(json, key, &jobs);
        else if (strcmp(key, "resources_assigned") == 0)
            json_assigned(json, key, &pair->val);
        else
            json_value(json, key, &pair->val, TIME_EPOCH);
    }
    json_close(json, '}');
}

static void print_attributes(struct output *output, const struct listed_object *node)
{
    if (output->format == FORMAT_JSON) {
        full_json(&output->json, node);
        return;
    }
    if (output->format == FORMAT_DSV) {
        buf_add_text(&output->out, "Name=");
        dsv_escape(output, node->name);
        each_field(node->attributes, TIME_EPOCH, dsv_field, output)
            ;
    } else {
        printable_add(&output->out, node->name);
        buf_add_char(&output->out, '\n');
        each_field(node->attributes, TIME_LOCAL, text_field, output)
            ;
    }
    buf_add_char(&output->out, '\n');
}

static void print_if_unavailable(struct buf *out, const struct listed_object *node)
{
    const char *state = get_text(node->attributes, "state");
    if (!strstr(state, "down") && !strstr(state, "offline") && !strstr(state, "unknown"))
        return;
    cell_whole(out, node->name, UNAVAILABLE_NAME_WIDTH);
    cell_whole(out, state, 0);
    cell_whole(out, get_text(node->attributes, "comment"), 0);
    end_row(out);
}

/* The summaries */

enum column_style {
    WORDS,   /* on the left, and cut to fit */
    FIGURES, /* on the right */
    COUNT,   /* the same, and a number in JSON */
    REST,    /* the rest of the line */
    IDS,     /* the same, and a list in JSON */
};

struct column {
    const char *dsv_name, *json_name;
    enum column_style style;
    int width;
    char *(*text)(const struct listed_object *node, const char *source); /* the caller frees it */
    const char *source;
};

static const wire_value *resource_of(const struct listed_object *node, const char *group,
                                     const char *name)
{
    return get(get(node->attributes, group), name);
}

static char *attribute(const struct listed_object *node, const char *name)
{
    return value_text(get(node->attributes, name), "--");
}

static char *label(const struct listed_object *node, const char *name)
{
    return value_text(resource_of(node, "resources_available", name), "--");
}

static char *count(const struct listed_object *node, const char *name)
{
    return xasprintf("%" PRId64, as_int(resource_of(node, "resources_available", name), 0));
}

static char *free_count(const struct listed_object *node, const char *name)
{
    int64_t total = as_int(resource_of(node, "resources_available", name), 0);
    int64_t assigned = as_int(resource_of(node, "resources_assigned", name), 0);
    return xasprintf("%" PRId64 "/%" PRId64, total > assigned ? total - assigned : 0, total);
}

static int64_t bytes_of(const struct listed_object *node, const char *group, const char *name)
{
    return value_amount(TYPE_SIZE, as_str(resource_of(node, group, name)));
}

/* To the nearest whole number of the largest unit that it reaches. */
static struct size_text rounded(int64_t bytes)
{
    struct size size = {.unit = UNIT_KB};
    int64_t unit = 1024;
    for (; bytes / unit >= 1024 && size.unit < UNIT_PB; size.unit++)
        unit *= 1024;
    size.bytes = bytes % unit < unit / 2 ? bytes - bytes % unit : bytes;
    return size_format(size);
}

static char *total_size(const struct listed_object *node, const char *name)
{
    return xstrdup(rounded(bytes_of(node, "resources_available", name)).text);
}

static char *free_size(const struct listed_object *node, const char *name)
{
    int64_t total = bytes_of(node, "resources_available", name);
    int64_t assigned = bytes_of(node, "resources_assigned", name);
    return xasprintf("%s/%s", rounded(total > assigned ? total - assigned : 0).text,
                     rounded(total).text);
}

/* `states` holds R for running jobs and S for suspended ones. */
static char *job_count(const struct listed_object *node, const char *states)
{
    AUTO_STRINGS strings running = running_jobs(node);
    return xasprintf("%zu", (strchr(states, 'R') ? running.count : 0) +
                                (strchr(states, 'S') ? as_list(node->suspended_jobs).size : 0));
}

static char *short_ids(const struct listed_object *node, const char *source UNUSED)
{
    AUTO_STRINGS strings ids = all_jobs(node);
    vec_each(id, &ids)
        *strchrnul(*id, '.') = '\0';
    return ids.count ? strings_join(&ids, ",") : xstrdup("--");
}

static const struct column summary_columns[] = {
    {"state", "State", WORDS, 15, attribute, "state"},
    {"OS", "OS", WORDS, 8, label, "OS"},
    {"hardware", "hardware", WORDS, 8, label, "hardware"},
    {"host", "host", WORDS, 15, label, "host"},
    {"queue", "queue", WORDS, 10, attribute, "queue"},
    {"mem", "Memory", FIGURES, 8, total_size, "mem"},
    {"ncpus", "ncpus", COUNT, 7, count, "ncpus"},
    {"nmics", "nmics", COUNT, 7, count, "nmics"},
    {"ngpus", "ngpus", COUNT, 7, count, "ngpus"},
    {"comment", "comment", REST, 0, attribute, "comment"},
    {0},
};

static const struct column job_columns[] = {
    {"state", "State", WORDS, 15, attribute, "state"},
    {"njobs", "Total Jobs", COUNT, 6, job_count, "RS"},
    {"run", "Running Jobs", COUNT, 5, job_count, "R"},
    {"susp", "Suspended Jobs", COUNT, 6, job_count, "S"},
    {"mem(f/t)", "mem f/t", FIGURES, 12, free_size, "mem"},
    {"ncpus(f/t)", "ncpus f/t", FIGURES, 7, free_count, "ncpus"},
    {"nmics(f/t)", "nmics f/t", FIGURES, 7, free_count, "nmics"},
    {"ngpus(f/t)", "ngpus f/t", FIGURES, 7, free_count, "ngpus"},
    {"jobs", "jobs", IDS, 0, short_ids, NULL},
    {0},
};

static const char summary_header[] =
    "vnode           state           OS       hardware host            queue        mem     ncpus  "
    " nmics   ngpus  comment\n"
    "--------------- --------------- -------- -------- --------------- ---------- -------- ------- "
    "------- ------- ---------\n";

static const char job_header[] =
    "                                                        mem       ncpus   nmics   ngpus\n"
    "vnode           state           njobs   run   susp      f/t        f/t     f/t     f/t   "
    "jobs\n"
    "--------------- --------------- ------ ----- ------ ------------ ------- ------- ------- "
    "-------\n";

static void summary_json(struct json *json, const struct column *columns,
                         const struct listed_object *node)
{
    AUTO_STRINGS strings jobs = all_jobs(node);
    json_open(json, node->name, '{');
    for (const struct column *column = columns; column->text; column++) {
        AUTO_FREE char *text = column->text(node, column->source);
        if (column->style == IDS)
            json_strings(json, column->json_name, &jobs);
        else if (column->style == COUNT)
            json_number(json, column->json_name, text);
        else
            json_string(json, column->json_name, text);
    }
    json_close(json, '}');
}

static void summary_dsv(struct output *output, const struct column *columns,
                        const struct listed_object *node)
{
    buf_add_text(&output->out, "vnode=");
    dsv_escape(output, node->name);
    for (const struct column *column = columns; column->text; column++) {
        AUTO_FREE char *text = column->text(node, column->source);
        dsv_field(output, (struct field){column->dsv_name, text});
    }
    buf_add_char(&output->out, '\n');
}

static void summary_row(struct buf *out, const struct column *columns,
                        const struct listed_object *node, bool uncut)
{
    (uncut ? cell_whole : cell_left)(out, node->name, NAME_WIDTH);
    for (const struct column *column = columns; column->text; column++) {
        AUTO_FREE char *text = column->text(node, column->source);
        if (column->style == FIGURES || column->style == COUNT)
            buf_printf(out, "%*s ", column->width, text);
        else if (column->style == WORDS && !uncut)
            cell_left(out, text, (size_t)column->width);
        else
            cell_whole(out, text, (size_t)column->width);
    }
    end_row(out);
}

static void print_summary(struct output *output, struct node_listing *listing,
                          const struct listed_object *node)
{
    const struct column *columns = listing->layout == NODES_JOBS ? job_columns : summary_columns;
    if (output->format == FORMAT_JSON) {
        summary_json(&output->json, columns, node);
    } else if (output->format == FORMAT_DSV) {
        summary_dsv(output, columns, node);
    } else {
        if (!listing->has_header)
            buf_add_text(&output->out, listing->layout == NODES_JOBS ? job_header : summary_header);
        listing->has_header = true;
        summary_row(&output->out, columns, node, listing->uncut);
    }
}

void print_node(struct output *output, struct node_listing *listing,
                const struct listed_object *node)
{
    if (listing->layout == NODES_FULL)
        print_attributes(output, node);
    else if (listing->layout == NODES_UNAVAILABLE)
        print_if_unavailable(&output->out, node);
    else
        print_summary(output, listing, node);
}
