#include "sched/simulate/payments.h"

#include <sys/param.h>

#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "sched/sched.h"
#include "sched/state/bookings.h"
#include "sched/state/whole_nodes.h"

/* Grants have no dates here, so one number is a project's whole ledger. */
struct payer {
    int64_t left;
    UT_hash_handle hh;
    char name[];
};

struct payments payments_create(const struct site *site, const struct trace *trace,
                                struct core *core)
{
    struct payments payments = {.site = site};
    vec_each(job, &trace->jobs) {
        const char *grant = props_get(&site->grants, job->project);
        grant = grant ? grant : props_get(&site->grants, EVERY_PROJECT);
        if (!grant || table_find(payments.payers, job->project))
            continue;
        struct payer *payer = table_open(payments.payers, job->project);
        credit_parse(grant, &payer->left);
        PUT_MESSAGE(&core->out, budget_change, {payer->name, payer->left});
    }
    return payments;
}

void payments_free(struct payments *payments)
{
    pricer_clear(&payments->pricer);
    table_clear(payments->payers, free);
}

props payments_whole_nodes(const struct core *core, int64_t shape_id, const strings *names)
{
    struct mirror *mirror = (struct mirror *)sched_mirror(core->sched);
    struct shape *shape = catalog_find_shape(&mirror->catalog, shape_id);
    if (!mirror->cluster.whole_for[shape_request(mirror, shape)->place.word])
        return (props){0};
    node_list nodes =
        cluster_look_up(&mirror->cluster, (const char *const *)names->items, names->count);
    props charge = whole_nodes_charge(&mirror->cluster, shape, &nodes);
    vec_free(&nodes);
    return charge;
}

int64_t payments_price(struct payments *payments, const struct trace_job *job, const props *charge)
{
    const struct site *site = payments->site;
    const props *of_queue = NULL;
    struct error err;
    vec_each(queue, &site->queues)
        of_queue = queue->name == job->queue ? &queue->attributes : of_queue;
    int64_t price = pricer_evaluate(&payments->pricer, &site->resources,
                                    charge_formula_of(of_queue, NULL, &site->server), charge, &err);
    return price != UNPAYABLE ? price : plain_price(charge);
}

/* Takes the cost of one time from what is left, and gives back that of another. */
static void exchange(struct payments *payments, struct core *core, const struct trace_job *job,
                     const props *charge, int64_t taken, int64_t given)
{
    struct payer *payer = table_find(payments->payers, job->project);
    if (!payer)
        return;
    int64_t price = payments_price(payments, job, charge);
    payer->left += credit_cost(price, given) - credit_cost(price, taken);
    PUT_MESSAGE(&core->out, budget_change, {payer->name, payer->left});
}

void payments_reserve(struct payments *payments, struct core *core, const struct trace_job *job,
                      const struct way *way, const props *charge)
{
    exchange(payments, core, job, charge, way_scale(way, job->walltime), 0);
}

void payments_settle(struct payments *payments, struct core *core, const struct trace_job *job,
                     const struct way *way, const props *charge, int64_t seconds)
{
    int64_t walltime = way_scale(way, job->walltime);
    exchange(payments, core, job, charge, MIN(seconds, walltime), walltime);
}
