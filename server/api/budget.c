/* qbudget: showing projects, and changing their grants and users. */
#include <inttypes.h>

#include "common/base/table.h"
#include "common/base/time_text.h"
#include "common/proto/budgets.h"
#include "server/api/handlers.h"
#include "server/limits/budgets.h"
#include "server/report/audit.h"

enum {
    MAX_GRANTS = 1000, /* of a project, that are not over */
    MAX_USERS = 10000,
    MAX_USER_NAME = 256,
    FULL_PAGE = 1 << 20,
};

#define refuse(err, ...) fail_with(err, E_BAD_VALUE, ": " __VA_ARGS__)

static void warn_if_off(struct request *request)
{
    if (!request->server->budgets->on)
        request_warn(request, "budgets are off, so no job is charged. To turn them on: qmgr -c "
                              "'set server budgets = true'");
}

static struct project *find(const struct request *request, const char *name, struct error *err)
{
    struct project *project = project_find(request->server, name);
    if (!project)
        error_set(err, E_BAD_VALUE, error_phrase(E_BAD_VALUE), ": project %.80s has no budget",
                  name);
    return project;
}

/* Listing. */

static const char *state_of(const struct grant *grant, int64_t now)
{
    if (grant_is_over(grant, now))
        return grant->revoked ? "revoked" : "expired";
    return grant->from > now ? "upcoming" : "open";
}

static void put_project(const struct project *project, int64_t now, struct writer *out)
{
    struct balance balance = ledger_balance(&project->ledger, now);
    BEGIN_PART(out, NULL, listed_budget,
               {project->name, balance.granted, balance.spent, balance.reserved, balance.left,
                .upcoming = balance.upcoming});
    put_list(out, KEY(listed_budget, users));
    vec_each(entry, &project->users)
        put_str(out, NULL, entry->name);
    put_end(out);
    put_list(out, KEY(listed_budget, grants));
    vec_each(grant, &project->ledger.grants)
        PUT_PART(out, NULL, listed_grant,
                 {grant->number, grant->amount, grant->from, grant->until, grant->spent,
                  grant->reserved, state_of(grant, now)});
    put_end(out);
    put_end(out);
}

static bool may_see(const struct request *request, const struct project *project)
{
    return request->role >= ROLE_OPERATOR || project_admits(project, request->user);
}

static int by_name(const struct project *a, const struct project *b)
{
    return strcmp(a->name, b->name);
}

/* Gives the last project if the page is full, and else NULL. */
static const char *put_page(struct request *request, const char *after)
{
    struct server *server = request->server;
    HASH_SORT(server->budgets->projects, by_name);
    table_each(project, server->budgets->projects) {
        if (!may_see(request, project) || (after && strcmp(project->name, after) <= 0))
            continue;
        put_project(project, server_now(server), &request->reply);
        if (request->reply.buf.size > FULL_PAGE)
            return project->name;
    }
    return NULL;
}

bool handle_budget_status(struct request *request, struct error *err)
{
    struct budgets_request asked = READ(budgets_request, request->body);
    const struct project *only = asked.project ? find(request, asked.project, err) : NULL;
    const char *next = NULL;
    if (asked.project && !only)
        return false;
    if (only && !may_see(request, only))
        return fail_with(err, E_UNAUTHORIZED, "(you are not a user of project %.80s)", only->name);
    if (!asked.after)
        warn_if_off(request);
    put_list(&request->reply, KEY(budgets_reply, projects));
    if (only)
        put_project(only, server_now(request->server), &request->reply);
    else
        next = put_page(request, asked.after);
    put_end(&request->reply);
    PUT_FIELDS(&request->reply, budgets_reply, {.next = next});
    return true;
}

/* Grants. */

static bool check_name(const char *name, struct error *err)
{
    const char *expected = job_attributes[JOB_PROJECT].check(name);
    return !expected || refuse(err, "a project's name has %s", expected);
}

static bool check_grant(const struct server *server, const struct grant_request *asked,
                        struct error *err)
{
    const struct project *project = project_find(server, asked->project);
    const struct ledger *ledger = project ? &project->ledger : &(struct ledger){0};
    struct balance balance = ledger_balance(ledger, server_now(server));
    size_t grants = 0;
    vec_each(grant, &ledger->grants)
        grants += !grant_is_over(grant, server_now(server));
    if (asked->amount <= 0)
        return refuse(err, "a grant must be more than 0");
    if (asked->amount > MOST_CREDIT - balance.granted - balance.upcoming)
        return refuse(err, "a project may be granted %s in all", credit_format(MOST_CREDIT).text);
    if (asked->from < 0 || asked->until < 0 || asked->from >= YEAR_10000 ||
        asked->until > YEAR_10000)
        return refuse(err, "a grant's dates must lie between the years 1970 and 9999");
    if (asked->until && asked->until <= asked->from)
        return refuse(err, "the grant would end before it begins");
    return grants < MAX_GRANTS || refuse(err, "a project may have %d grants", MAX_GRANTS);
}

bool handle_budget_grant(struct request *request, struct error *err)
{
    struct server *server = request->server;
    struct grant_request asked = READ(grant_request, request->body);
    struct grant grant = {.amount = asked.amount, .from = asked.from, .until = asked.until};
    if (!check_name(asked.project, err) || !check_grant(server, &asked, err))
        return false;
    struct project *project = project_open(server, asked.project);
    int64_t number = ledger_grant(&project->ledger, server_now(server), grant);
    project_changed(server, project, false);
    audit(server, "project %s: grant %" PRId64 " of %s%s%s%s%s", project->name, number,
          credit_format(grant.amount).text, grant.from ? " from " : "",
          grant.from ? time_format("%F %T", grant.from).text : "", grant.until ? " to " : "",
          grant.until ? time_format("%F %T", grant.until).text : "");
    if (grant_is_over(&grant, server_now(server)))
        request_warn(request, "the grant has expired already, so it pays for nothing");
    warn_if_off(request);
    return true;
}

bool handle_budget_revoke(struct request *request, struct error *err)
{
    struct revoke_request asked = READ(revoke_request, request->body);
    struct project *project = find(request, asked.project, err);
    if (!project)
        return false;
    struct grant *grant = ledger_find(&project->ledger, asked.grant);
    if (!grant)
        return refuse(err, "project %.80s has no grant %" PRId64, project->name, asked.grant);
    grant->revoked = true;
    project_changed(request->server, project, false);
    audit(request->server, "project %s: grant %" PRId64 " revoked", project->name, grant->number);
    if (grant->reserved)
        request_warn(request, "running jobs keep the %s that they have reserved of it",
                     credit_format(grant->reserved).text);
    return true;
}

/* Users. */

static bool change_users(props *users, const char *change, struct error *err)
{
    const char *entry = change + (*change != '\0'), *name = entry + (*entry == '@');
    if (!*change || !strchr("+-", *change) || !*name || strlen(name) > MAX_USER_NAME ||
        strpbrk(name, ",\n"))
        return refuse(err, "'%.80s' should be +NAME, -NAME, +@GROUP or -@GROUP", change);
    if (*change == '-' && !props_get(users, entry))
        return refuse(err, "%.80s is not on the project's list", entry);
    props_set(users, entry, *change == '+' ? "" : NULL);
    return users->count <= MAX_USERS ||
           refuse(err, "a project may list %d users and groups", MAX_USERS);
}

/* A directory's names may have an @ in them, so those are not refused. */
static void warn_of_users(struct request *request, const struct project *project,
                          const strings *changes)
{
    if (!project->users.count)
        request_warn(request, "project %s lists nobody, so it is open to all", project->name);
    if (!project->ledger.grants_made)
        request_warn(request, "project %s has had no grant, so no job can use it yet",
                     project->name);
    vec_each(change, changes)
        if (**change == '+' && strchr(*change + 2, '@'))
            request_warn(request, "a name with an @ in it is taken whole, and not as USER@HOST");
}

bool handle_budget_users(struct request *request, struct error *err)
{
    struct server *server = request->server;
    struct budget_users_request asked = READ(budget_users_request, request->body);
    AUTO_STRINGS strings changes = as_strings(asked.changes);
    struct project *project = project_find(server, asked.project);
    AUTO_PROPS props users = project ? props_copy(&project->users) : (props){0};
    if (!check_name(asked.project, err))
        return false;
    if (!changes.count || changes.count > MAX_USERS)
        return refuse(err, "give from 1 to %d changes", MAX_USERS);
    vec_each(change, &changes)
        if (!change_users(&users, *change, err))
            return false;
    project = project_open(server, asked.project);
    props_free(&project->users);
    project->users = props_copy(&users);
    project_changed(server, project, true);
    AUTO_FREE char *words = strings_join(&changes, " ");
    audit(server, "project %s: users %s", project->name, words);
    warn_of_users(request, project, &changes);
    return true;
}
