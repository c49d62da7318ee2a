#include "sched/state/budgets.h"

#include <sys/param.h>

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/proto/budgets.h"
#include "sched/state/prices.h"

struct budget {
    const char *project; /* interned; the key */
    int64_t left, proposed;
    UT_hash_handle hh;
};

struct budgets {
    struct budget *by_project;
    VEC(struct budget *) drawn_on; /* by proposals */
    struct prices prices;
    uint64_t measured_in; /* the capacity_stamp when the nodes were measured */
};

void budgets_init(struct mirror *mirror)
{
    mirror->budgets = NEW(struct budgets);
    mirror->budgets->prices = (struct prices){&mirror->server, .cluster = &mirror->cluster};
}

static void budget_free(struct budget *budget)
{
    intern_release(budget->project);
    free(budget);
}

void budgets_free(struct mirror *mirror)
{
    table_clear(mirror->budgets->by_project, budget_free);
    vec_free(&mirror->budgets->drawn_on);
    prices_clear(&mirror->budgets->prices);
    free(mirror->budgets);
}

void budget_put(struct mirror *mirror, const wire_value *message)
{
    struct budget_change change = READ(budget_change, message);
    const char *project = intern(change.project);
    struct budget *budget = table_find_key(mirror->budgets->by_project, project);
    if (!budget) {
        budget = NEW(struct budget);
        *budget = (struct budget){intern_again(project), .left = -1};
        HASH_ADD_PTR(mirror->budgets->by_project, project, budget);
    }
    if (change.left > budget->left)
        order_release(&mirror->order, project);
    budget->left = change.left;
    intern_release(project);
}

bool budgets_are_on(const struct mirror *mirror)
{
    return mirror->order.prices != NULL;
}

static bool say_on(const props *attributes)
{
    return value_amount(TYPE_BOOLEAN, props_get(attributes, "budgets")) != 0;
}

void budgets_follow_settings(struct mirror *mirror, const props *old, const props *attributes)
{
    mirror->cluster.stale |=
        say_on(old) != say_on(attributes) ||
        (budgets_are_on(mirror) &&
         props_get(old, "charge_formula") != props_get(attributes, "charge_formula"));
}

void budgets_follow_nodes(struct mirror *mirror)
{
    struct budgets *budgets = mirror->budgets;
    if (!budgets_are_on(mirror) || mirror->cluster.stale ||
        budgets->measured_in == mirror->capacity_stamp)
        return;
    budgets->measured_in = mirror->capacity_stamp;
    mirror->cluster.stale = prices_measure_nodes(&budgets->prices);
}

void budgets_rearrange(struct mirror *mirror)
{
    struct prices *prices = &mirror->budgets->prices;
    prices_clear(prices);
    order_file_by_cost(&mirror->order, say_on(&mirror->server) ? prices : NULL);
    if (budgets_are_on(mirror))
        prices_measure_nodes(prices);
}

int64_t budget_left(const struct mirror *mirror, const char *project)
{
    const struct budget *budget = table_find_key(mirror->budgets->by_project, project);
    return budget ? budget->left - budget->proposed : -1;
}

static int64_t cost_of(const struct mirror *mirror, const struct shape *shape, const props *charge)
{
    struct prices *prices = &mirror->budgets->prices;
    if (charge == &shape->resources)
        return shape_least_cost(prices, shape);
    return credit_cost(shape_price(prices, shape, charge), least_priced_time(charge));
}

bool budget_admits_beside(const struct mirror *mirror, const struct member *member,
                          const props *charge, int64_t kept, struct limit_breach *breach)
{
    const char *project = member->candidate->identity.project;
    int64_t left = budget_left(mirror, project), cost = cost_of(mirror, member->shape, charge);
    if (cost <= left - kept)
        return true;
    *breach = (struct limit_breach){LIMIT_BUDGET,  .scope = LIMIT_PROJECT, .name = project,
                                    .limit = left, .used = kept,           .wanted = cost};
    return false;
}

bool budget_admits(const struct mirror *mirror, const struct member *member, const props *charge,
                   struct limit_breach *breach)
{
    return !budgets_are_on(mirror) || budget_admits_beside(mirror, member, charge, 0, breach);
}

/* What the other jobs of its project need that have their places on the calendar. */
static int64_t kept_from(const struct mirror *mirror, const struct candidate *job)
{
    int64_t kept = 0;
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct member *top = (*entry)->booking.laid ? (*entry)->offer.member : NULL;
        if (top && top->candidate != job &&
            top->candidate->identity.project == job->identity.project)
            kept += MIN(cost_of(mirror, top->shape, &top->shape->resources), MOST_CREDIT - kept);
    }
    return kept;
}

bool budget_crowds_top_job(const struct mirror *mirror, const struct member *member,
                           struct limit_breach *breach)
{
    int64_t kept = budgets_are_on(mirror) ? kept_from(mirror, member->candidate) : 0;
    return kept && !budget_admits_beside(mirror, member, &member->shape->resources, kept, breach);
}

int64_t budget_price(const struct mirror *mirror, const struct shape *shape, const props *charge)
{
    return budgets_are_on(mirror) ? shape_price(&mirror->budgets->prices, shape,
                                                charge->count ? charge : &shape->resources)
                                  : UNPAYABLE;
}

void budget_shorten(const struct mirror *mirror, struct offer *offer, const props *charge)
{
    const struct shape *shape = offer->member->shape;
    const struct candidate *job = offer->member->candidate;
    if (!budgets_are_on(mirror))
        return;
    int64_t price = budget_price(mirror, shape, charge);
    int64_t left = budget_left(mirror, job->identity.project) - kept_from(mirror, job);
    offer->duration = MIN(offer->duration, MAX(credit_seconds(price, left), shape->shortest));
}

void budget_count_proposal(struct mirror *mirror, const struct run *proposal, int sign)
{
    struct budgets *budgets = mirror->budgets;
    const struct shape *shape = proposal->shape;
    struct budget *budget = budgets_are_on(mirror)
                                ? table_find_key(budgets->by_project, proposal->identity.project)
                                : NULL;
    if (!budget)
        return;
    const props *charge = run_charge(proposal);
    int64_t seconds = shape->shrinks ? proposal->duration : least_priced_time(charge);
    budget->proposed += sign * credit_cost(shape_price(&budgets->prices, shape, charge), seconds);
    vec_push(&budgets->drawn_on, budget);
}

void budgets_drop_proposals(struct mirror *mirror)
{
    vec_each(budget, &mirror->budgets->drawn_on)
        (*budget)->proposed = 0;
    mirror->budgets->drawn_on.count = 0;
}

void budget_quote(const struct mirror *mirror, const struct shape *shape, const props *charge,
                  struct writer *out)
{
    struct prices *prices = &mirror->budgets->prices;
    const char *formula = shape_formula(prices, shape);
    if (!formula)
        return;
    frame_begin(out, SCHEMA(price_report)->op);
    pricer_quote(&prices->pricer, &mirror->cluster.resources, formula,
                 charge->count ? charge : &shape->resources, out);
    frame_end(out);
}
