#include "cmds/status/member_table.h"

#include "common/pbs/select.h"
#include "common/render/cells.h"
#include "common/render/printable.h"
#include "common/render/values.h"

enum {
    NUMBER_WIDTH = 6,
    STATE_WIDTH = 9,
    COMMENT_RULE = 7,
    WIDEST_ALIGNED_REQUEST = 60,
};

/* Whether a resource only adds up what select says. */
static bool is_sum(const char *name, const select_spec *chunks)
{
    vec_each(chunk, chunks)
        if (chunk_find(chunk, name))
            return true;
    return strcmp(name, "nodect") == 0;
}

char *member_request(const wire_value *resources, const char *name, const char *after)
{
    const char *select = get_text(resources, "select");
    AUTO_SELECT select_spec chunks = {0};
    struct error err;
    struct buf text = {0};
    /* The server has checked it. At worst a sum is shown too. */
    select_parse(select, &chunks, &err);
    if (name)
        buf_printf(&text, "name=%s,", name);
    buf_add_text(&text, "select=");
    buf_add_text(&text, select);
    wire_each(pair, as_map(resources)) {
        if (strcmp(wire_key(pair), "select") == 0 || is_sum(wire_key(pair), &chunks))
            continue;
        buf_add_char(&text, ',');
        buf_add_text(&text, wire_key(pair));
        buf_add_char(&text, '=');
        value_add(&text, &pair->val, TIME_LOCAL);
    }
    if (after)
        buf_printf(&text, ",after=%s", after);
    return buf_take(&text);
}

static char *listed_request(const struct listed_member *member)
{
    AUTO_FREE char *request = member_request(member->Resource_List, member->name, member->after);
    return member->on ? xasprintf("%s,on=%s", request, member->on) : xstrdup(request);
}

void member_table_fit(struct member_table *table, const struct listed_job *job)
{
    widen(&table->id, job->id);
    wire_each(item, as_list(job->members)) {
        struct listed_member member = READ(listed_member, item);
        AUTO_FREE char *request = listed_request(&member);
        widen(&table->queue, member.queue);
        if (strlen(request) <= WIDEST_ALIGNED_REQUEST)
            widen(&table->request, request);
    }
}

void member_table_header(struct buf *out, struct member_table *table)
{
    widen(&table->id, "Job id");
    widen(&table->queue, "Queue");
    widen(&table->request, "Request");
    const char *titles[] = {"Job id", "Member", "State", "Queue", "Request", "Comment"};
    size_t widths[] = {table->id,    NUMBER_WIDTH,   STATE_WIDTH,
                       table->queue, table->request, COMMENT_RULE};
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        cell_left(out, titles[i], widths[i]);
    end_row(out);
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        add_repeated(out, '-', widths[i]);
        buf_add_char(out, ' ');
    }
    end_row(out);
}

void member_table_rows(struct buf *out, const struct member_table *table,
                       const struct listed_job *job)
{
    wire_each(item, as_list(job->members)) {
        struct listed_member member = READ(listed_member, item);
        AUTO_FREE char *request = listed_request(&member);
        cell_left(out, job->id, table->id);
        cell_number(out, member.member, NUMBER_WIDTH);
        cell_left(out, member.state, STATE_WIDTH);
        cell_left(out, member.queue, table->queue);
        cell_whole(out, request, table->request);
        printable_add(out, member.comment ? member.comment : "--");
        buf_add_char(out, '\n');
    }
}

void members_json(struct json *json, const struct listed_job *job)
{
    json_open(json, job->id, '{');
    json_open(json, "members", '[');
    wire_each(member, as_list(job->members)) {
        json_open(json, NULL, '{');
        wire_each(pair, as_map(member))
            json_value(json, wire_key(pair), &pair->val, TIME_LOCAL);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
