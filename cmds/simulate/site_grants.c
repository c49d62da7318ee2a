#include "cmds/quiver/report.h"
#include "cmds/simulate/site_setup.h"
#include "common/pbs/pricing.h"

static bool has_project(const struct trace *trace, const char *name)
{
    vec_each(job, &trace->jobs)
        if (text_equal(job->project, name))
            return true;
    return false;
}

static void add_grant(struct site *site, const struct trace *trace, const char *text)
{
    AUTO_FREE char *project = xstrdup(text);
    char *amount = strrchr(project, '=');
    if (!amount || !credit_parse(amount + 1, &(int64_t){0}))
        die("--grant %s: expected PROJECT=AMOUNT, as in physics=5000", text);
    *amount++ = '\0';
    if (!text_equal(project, EVERY_PROJECT) && !has_project(trace, project))
        die("--grant %s: the trace has no such project", text);
    if (props_get(&site->grants, project))
        die("--grant %s: the project has a grant already", text);
    props_set(&site->grants, project, amount);
}

void site_set_grants(struct site *site, const struct trace *trace, const strings *grants)
{
    bool on = value_amount(TYPE_BOOLEAN, props_get(&site->server, "budgets"));
    if (on && !grants->count)
        die("with budgets on, no job starts without --grant PROJECT=AMOUNT or --grant '*=AMOUNT'");
    if (!on && grants->count)
        die("--grant needs --set budgets=true");
    vec_each(text, grants)
        add_grant(site, trace, *text);
}

void site_check_prices(const struct site *site, const strings *ignored)
{
    vec_each(queue, &site->queues) {
        const char *formula = charge_formula_of(&queue->attributes, NULL, &site->server);
        vec_each(name, ignored)
            if (charge_formula_reads(formula, *name))
                die("charge_formula: jobs ask for %s, which no node has, so it would be free. "
                    "Give it to the nodes with --node",
                    *name);
    }
}
