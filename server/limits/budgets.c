#include "server/limits/budgets.h"

#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/limits/prices.h"
#include "server/model/bill.h"
#include "server/model/object.h"
#include "server/model/recovery.h"
#include "server/model/shape.h"
#include "server/store/fields.h"
#include "server/store/journal.h"

/* Projects. */

struct project *project_find(const struct server *server, const char *name)
{
    return table_find(server->budgets->projects, name);
}

struct project *project_open(struct server *server, const char *name)
{
    return table_open(server->budgets->projects, name);
}

bool project_admits(const struct project *project, const struct identity *user)
{
    if (!project || !project->users.count || (user->user && props_get(&project->users, user->user)))
        return true;
    vec_each(entry, &project->users)
        if (*entry->name == '@' && identity_in_group(user, entry->name + 1))
            return true;
    return false;
}

int64_t project_left(const struct server *server, const struct project *project)
{
    return project ? ledger_balance(&project->ledger, server_now(server)).left : 0;
}

bool budgets_admit_owner(const struct server *server, const struct job *job)
{
    return !server->budgets->on ||
           project_admits(project_find(server, job_attribute(job, JOB_PROJECT)), &job->owner);
}

static void note_unsent(struct server *server, struct project *project)
{
    if (!project->unsent)
        vec_push(&server->budgets->unsent, project);
    project->unsent = true;
}

static void watch_dates(struct server *server, struct project *project)
{
    int64_t next = ledger_next_change(&project->ledger, server_now(server));
    server->budgets->due_ms = sooner_ms(server->budgets->due_ms, next * 1000);
    note_unsent(server, project);
}

static void review_jobs(struct server *server, const struct project *project)
{
    vec_push(&server->budgets->reviewed, xstrdup(project->name));
}

void project_changed(struct server *server, struct project *project, bool in_users)
{
    journal_key(server, BUDGET_KEY, project->name);
    watch_dates(server, project);
    if (in_users && server->budgets->on)
        review_jobs(server, project);
}

void budgets_advance(struct server *server)
{
    table_each(project, server->budgets->projects)
        watch_dates(server, project);
}

static void follow_settings(struct server *server)
{
    bool on = is_true(server_setting(server, "budgets"));
    if (on != server->budgets->on)
        table_each(project, server->budgets->projects)
            if (project->users.count)
                review_jobs(server, project);
    server->budgets->on = on;
}

/* Runs. */

/* NULL if no budget pays for it. */
static struct project *payer_of(const struct server *server, const struct run *run)
{
    return run->bill && run->bill->project ? project_find(server, run->bill->project) : NULL;
}

/* With budgets off, a price is kept only for fairshare, and only if it is not the default. */
static void open_bill(struct server *server, struct run *run)
{
    const struct shape *shape = run->shape;
    if (!server->budgets->on && !queue_charge_formula(server, shape->queue))
        return;
    int64_t price = price_of(server, shape->queue, &shape->resources).price;
    if (price == UNPAYABLE)
        return;
    run->bill = NEW(struct bill);
    run->bill->price = price;
    if (server->budgets->on)
        run->bill->project = intern(job_attribute(run->job, JOB_PROJECT));
}

/* A shorter walltime does not give back the time that the run has had. */
static void follow_walltime(struct server *server, struct run *run)
{
    struct project *project = payer_of(server, run);
    struct bill *bill = run->bill;
    int64_t seconds = project ? most_priced_time(&run->shape->resources) : -1;
    if (seconds < 0)
        return;
    int64_t now = server_now(server), before = bill->reserved;
    int64_t cost = credit_cost(bill->price, seconds);
    if (cost > before)
        bill->reserved += ledger_reserve(&project->ledger, now, &bill->holds, cost - before);
    else
        bill->reserved = bill_charge(bill, MAX(seconds, now - run->started));
    if (bill->reserved == before)
        return;
    ledger_release(&project->ledger, &bill->holds, bill->reserved);
    note_unsent(server, project);
    journal_run(server, run);
}

/* A second call finds nothing held, and does nothing. */
static void settle(struct server *server, struct run *run, int64_t seconds)
{
    struct project *project = payer_of(server, run);
    if (!project || !run->bill->holds.count)
        return;
    ledger_settle(&project->ledger, &run->bill->holds, bill_charge(run->bill, seconds));
    project_changed(server, project, false);
}

/* One that goes back to the queue without an R record never ran. */
static void follow_run(struct server *server, struct run *run)
{
    if (run_is_active(run)) {
        follow_walltime(server, run);
    } else if (run->state == RUN_ENDED || run_awaits_growth(run)) {
        settle(server, run, run->usage.walltime);
    } else {
        settle(server, run, 0);
        bill_free(run->bill);
        run->bill = NULL;
    }
}

void budgets_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RUN_PLACED:
        open_bill(server, event->run);
        follow_walltime(server, event->run);
        break;
    case EVENT_RUN_CHANGED:
        follow_run(server, event->run);
        break;
    case EVENT_RUN_RERUN:
        settle(server, event->run, event->run->usage.walltime);
        break;
    case EVENT_OBJECT_CHANGED:
        if (event->object->kind == KIND_SERVER)
            follow_settings(server);
        break;
    case EVENT_RESOURCES_CHANGED:
        prices_forget(server);
        break;
    default:
        break;
    }
}

/* Storage. */

static const struct field grant_fields[] = {
    FIELD(grant, "number", number),
    FIELD(grant, "amount", amount),
    FIELD(grant, "from", from),
    FIELD(grant, "until", until),
    FIELD(grant, "spent", spent),
    FIELD(grant, "revoked", revoked),
    {0},
};

void budget_put_record(const struct server *server, const char *name, struct writer *out)
{
    const struct project *project = project_find(server, name);
    put_map(out, NULL);
    put_int(out, "spent", project->ledger.spent);
    put_int(out, "grants_made", project->ledger.grants_made);
    put_props(out, "users", &project->users);
    put_list(out, "grants");
    vec_each(grant, &project->ledger.grants) {
        put_map(out, NULL);
        put_fields(out, grant_fields, grant);
        put_end(out);
    }
    put_end(out);
    put_end(out);
}

void budget_restore(struct server *server, const char *name, const wire_value *record)
{
    struct project *project = project_open(server, name);
    project->ledger.spent = get_int(record, "spent", 0);
    project->ledger.grants_made = get_int(record, "grants_made", 0);
    project->users = as_props(get(record, "users"));
    wire_each(map, get_list(record, "grants")) {
        struct grant grant = {0};
        get_fields(map, grant_fields, &grant);
        vec_push(&project->ledger.grants, grant);
    }
}

void budgets_open(struct server *server)
{
    server->budgets->on = is_true(server_setting(server, "budgets"));
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (payer_of(server, run))
            ledger_restore(&payer_of(server, run)->ledger, &run->bill->holds);
    budgets_advance(server);
}

static void project_free(struct project *project)
{
    vec_free(&project->ledger.grants);
    props_free(&project->users);
    free(project);
}

void budgets_close(struct server *server)
{
    struct budgets *budgets = server->budgets;
    table_clear(budgets->projects, project_free);
    vec_free(&budgets->unsent);
    strings_free(&budgets->reviewed);
    sieve_free(&budgets->review.sieve);
    prices_forget(server);
}
