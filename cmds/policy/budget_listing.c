#include "cmds/policy/budget_listing.h"

#include <inttypes.h>

#include "common/base/time_text.h"
#include "common/pbs/credit.h"
#include "common/render/cells.h"
#include "common/render/printable.h"

static void json_credit(struct json *json, const char *key, int64_t amount)
{
    json_number(json, key, credit_format(amount).text);
}

static void add_grant_json(struct json *json, struct listed_grant grant)
{
    json_open(json, NULL, '{');
    json_int(json, "number", grant.number);
    json_credit(json, "amount", grant.amount);
    json_credit(json, "spent", grant.spent);
    json_credit(json, "reserved", grant.reserved);
    json_string(json, "state", grant.state);
    if (grant.from)
        json_int(json, "from", grant.from);
    if (grant.until)
        json_int(json, "until", grant.until);
    json_close(json, '}');
}

static void add_budget_json(struct json *json, const struct listed_budget *budget)
{
    AUTO_STRINGS strings users = as_strings(budget->users);
    json_open(json, budget->project, '{');
    json_credit(json, "granted", budget->granted);
    json_credit(json, "spent", budget->spent);
    json_credit(json, "reserved", budget->reserved);
    json_credit(json, "left", budget->left);
    json_credit(json, "upcoming", budget->upcoming);
    json_strings(json, "users", &users);
    json_open(json, "grants", '[');
    wire_each(grant, as_list(budget->grants))
        add_grant_json(json, READ(listed_grant, grant));
    json_close(json, ']');
    json_close(json, '}');
}

static void add_amount(struct buf *out, int64_t amount)
{
    buf_printf(out, "%14s ", credit_format(amount).text);
}

static void add_table(struct buf *out, const budget_list *budgets)
{
    size_t width = strlen("project");
    vec_each(budget, budgets)
        widen(&width, budget->project);
    cell_whole(out, "project", width);
    buf_printf(out, "%14s %14s %14s %14s\n", "granted", "spent", "reserved", "left");
    vec_each(budget, budgets) {
        cell_whole(out, budget->project, width);
        add_amount(out, budget->granted);
        add_amount(out, budget->spent);
        add_amount(out, budget->reserved);
        add_amount(out, budget->left);
        end_row(out);
    }
}

static void add_grant(struct buf *out, struct listed_grant grant)
{
    buf_printf(out, "%5" PRId64 " ", grant.number);
    add_amount(out, grant.amount);
    add_amount(out, grant.spent);
    add_amount(out, grant.reserved);
    buf_printf(out, "%-16s %-16s %s\n", grant.from ? time_format("%F %R", grant.from).text : "-",
               grant.until ? time_format("%F %R", grant.until - 1).text : "-", grant.state);
}

static void add_details(struct buf *out, const struct listed_budget *budget)
{
    AUTO_STRINGS strings users = as_strings(budget->users);
    AUTO_FREE char *names = strings_join(&users, ", ");
    buf_printf(out, "\n%5s %14s %14s %14s %-16s %-16s %s\n", "grant", "amount", "spent", "reserved",
               "from", "until", "state");
    wire_each(grant, as_list(budget->grants))
        add_grant(out, READ(listed_grant, grant));
    buf_add_text(out, "\nUsers: ");
    printable_add(out, users.count ? names : "everyone");
    buf_add_char(out, '\n');
}

void budgets_print(struct buf *out, const budget_list *budgets, enum format format, bool in_full)
{
    if (format == FORMAT_JSON) {
        struct json json = {.out = out};
        json_open(&json, NULL, '{');
        vec_each(budget, budgets)
            add_budget_json(&json, budget);
        json_close(&json, '}');
        return;
    }
    add_table(out, budgets);
    vec_each(budget, budgets)
        if (in_full)
            add_details(out, budget);
}
