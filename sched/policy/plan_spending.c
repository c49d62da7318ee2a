#include "sched/policy/plan_spending.h"

#include <sys/param.h>

#include "common/base/table.h"
#include "common/pbs/pricing.h"
#include "sched/state/budgets.h"
#include "sched/state/whole_nodes.h"

struct outlay {
    int64_t amount; /* at most MOST_CREDIT */
    UT_hash_handle hh;
    char name[]; /* the project's */
};

void plan_spending_free(struct plan_spending *spending)
{
    table_clear(spending->outlays, free);
}

/* A free run can always be paid for, so this is not taken below 0. */
static int64_t spent_before(const struct plan_spending *spending, const struct member *member)
{
    const char *project = member->candidate->identity.project;
    const struct outlay *outlay = table_find(spending->outlays, project);
    return outlay ? MIN(outlay->amount, MAX(budget_left(spending->mirror, project), 0)) : 0;
}

static int64_t cost_of(const struct mirror *mirror, const struct offer *offer)
{
    const struct shape *shape = offer->member->shape;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    return credit_cost(budget_price(mirror, shape, &charge),
                       shape->shrinks ? offer->duration : least_priced_time(&shape->resources));
}

bool plan_spending_admits(const struct plan_spending *spending, const struct member *member)
{
    return !budgets_are_on(spending->mirror) ||
           budget_admits_beside(spending->mirror, member, &member->shape->resources,
                                spent_before(spending, member), &(struct limit_breach){0});
}

int64_t plan_spending_room(const struct plan_spending *spending, const struct offer *offer)
{
    const struct member *member = offer->member;
    int64_t cost = budgets_are_on(spending->mirror) ? cost_of(spending->mirror, offer) : 0;
    if (!cost)
        return INT64_MAX;
    int64_t left = budget_left(spending->mirror, member->candidate->identity.project);
    return (left - spent_before(spending, member)) / cost;
}

void plan_spending_add(struct plan_spending *spending, const struct offer *offer, int64_t starts)
{
    if (!budgets_are_on(spending->mirror) || !starts)
        return;
    struct outlay *outlay =
        table_open(spending->outlays, offer->member->candidate->identity.project);
    int64_t cost = cost_of(spending->mirror, offer), room = MOST_CREDIT - outlay->amount;
    outlay->amount += cost > room / starts ? room : cost * starts;
}
