#include "cmds/status/why.h"

#include <inttypes.h>

#include "cmds/status/member_table.h"
#include "common/render/printable.h"
#include "common/render/values.h"

enum {
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MAX_NODES_NAMED = 6,
};

static void add_span(struct buf *out, int64_t seconds)
{
    if (seconds >= 2 * (int64_t)DAY)
        buf_printf(out, "%" PRId64 " days", (seconds + DAY / 2) / DAY);
    else if (seconds >= HOUR)
        buf_printf(out, "%" PRId64 " h %" PRId64 " min", seconds / HOUR, seconds % HOUR / MINUTE);
    else if (seconds >= MINUTE)
        buf_printf(out, "%" PRId64 " min", (seconds + MINUTE / 2) / MINUTE);
    else
        buf_printf(out, "%" PRId64 " s", seconds);
}

static void add_when(struct buf *out, int64_t start, int64_t now)
{
    if (start <= now) {
        buf_add_text(out, "now");
        return;
    }
    buf_add_text(out, "in ");
    add_span(out, start - now);
    add_local_time(out, ", on %a %b %d at %H:%M", start);
}

static void add_nodes(struct buf *out, wire_list nodes)
{
    AUTO_STRINGS strings named = {0};
    wire_each(node, nodes) {
        if (strings_contain(&named, as_str(node)))
            continue;
        if (named.count == MAX_NODES_NAMED) {
            buf_add_text(out, " and others");
            return;
        }
        buf_add_text(out, named.count ? ", " : ", using ");
        printable_add(out, as_str(node));
        vec_push(&named, xstrdup(as_str(node)));
    }
}

static void add_lines(struct buf *out, wire_list lines)
{
    wire_each(line, lines) {
        buf_add_text(out, "  ");
        printable_add(out, as_str(line));
        buf_add_char(out, '\n');
    }
}

static void add_member(struct buf *out, const struct why_reply *why, struct explained_member member)
{
    AUTO_FREE char *request = member_request(member.Resource_List, member.name, NULL);
    bool blocked = as_list(why->obstacles).size || as_list(member.obstacles).size;
    if (as_list(why->members).size > 1)
        buf_printf(out, "\nMember %" PRId64, member.member);
    else
        buf_add_text(out, "\nIt");
    buf_printf(out, " asks queue %s for ", member.queue);
    printable_add(out, request);
    buf_add_char(out, '\n');
    add_lines(out, as_list(member.obstacles));
    add_lines(out, as_list(member.lines));
    if (member.never || !member.start)
        return;
    buf_add_text(out, blocked && why->member != member.member
                          ? "  Were it free to go, it could start "
                          : "  It could start ");
    add_when(out, member.start, why->now);
    add_nodes(out, as_list(member.nodes));
    buf_add_text(out, ".\n");
}

bool why_is_never(const struct why_reply *why)
{
    bool never = as_list(why->members).size > 0;
    wire_each(member, as_list(why->members))
        never = never && READ(explained_member, member).never;
    return never;
}

static void add_outlook(struct buf *out, const struct why_reply *why)
{
    if (why_is_never(why)) {
        buf_add_text(out, "can never start on this cluster as it is now.");
    } else if (why->start) {
        buf_add_text(out, "is expected to start ");
        add_when(out, why->start, why->now);
        if (as_list(why->members).size > 1)
            buf_printf(out, ", as member %" PRId64, why->member);
        buf_add_char(out, '.');
    } else if (as_list(why->obstacles).size) {
        buf_add_text(out, "cannot start yet:");
    } else {
        buf_add_text(out, "has to wait, and there is no telling yet for how long.");
    }
    buf_add_char(out, '\n');
}

void why_print(struct buf *out, const struct why_reply *why)
{
    if (why->id)
        buf_printf(out, "Job %s ", why->id);
    else
        buf_add_text(out, "Nothing was submitted. Such a job would be accepted, and ");
    if (why->instead) {
        buf_printf(out, "is not waiting: it %s.\n", why->instead);
        add_lines(out, as_list(why->obstacles));
        return;
    }
    add_outlook(out, why);
    add_lines(out, as_list(why->obstacles));
    wire_each(member, as_list(why->members))
        add_member(out, why, READ(explained_member, member));
}

static void add_reasons(struct json *json, const wire_value *obstacles, const wire_value *lines)
{
    AUTO_STRINGS strings reasons = as_strings(obstacles);
    wire_each(line, as_list(lines))
        vec_push(&reasons, xstrdup(as_str(line)));
    json_strings(json, "reasons", &reasons);
}

void why_json(struct json *json, const struct why_reply *why)
{
    json_open(json, why->id ? why->id : "", '{');
    json_bool(json, "waiting", !why->instead);
    if (why->start) {
        json_int(json, "expected_member", why->member);
        json_int(json, "expected_start", why->start);
    }
    add_reasons(json, why->obstacles, NULL);
    json_open(json, "members", '[');
    wire_each(item, as_list(why->members)) {
        struct explained_member member = READ(explained_member, item);
        json_open(json, NULL, '{');
        json_int(json, "member", member.member);
        if (member.name)
            json_string(json, "name", member.name);
        json_string(json, "queue", member.queue);
        json_bool(json, "can_never_run", member.never);
        if (member.start)
            json_int(json, "start", member.start);
        if (member.price)
            json_number(json, "price", member.price);
        if (member.cost)
            json_number(json, "cost", member.cost);
        add_reasons(json, member.obstacles, member.lines);
        json_close(json, '}');
    }
    json_close(json, ']');
    json_close(json, '}');
}
