#include "sched/state/filter_budget.h"

#include "common/base/mem.h"
#include "common/base/table.h"

/* In the units of expr_work. */
enum {
    SHARE_PER_SECOND = 200 * 1000 * 1000
};

/* What was done for an owner, less the shares of the seconds since. */
struct debt {
    uint64_t work;
    UT_hash_handle hh;
    char owner[];
};

static struct debt *debt_of(struct filter_budget *budget, const char *owner)
{
    struct debt *debt = table_find(budget->debts, owner);
    if (!debt) {
        size_t size = strlen(owner);
        debt = xcalloc(1, sizeof *debt + size + 1);
        memcpy(debt->owner, owner, size);
        HASH_ADD_KEYPTR(hh, budget->debts, debt->owner, size, debt);
    }
    return debt;
}

bool filter_budget_set_time(struct filter_budget *budget, int64_t now)
{
    if (now == budget->now)
        return false;
    uint64_t granted = (uint64_t)llabs(now - budget->now) * SHARE_PER_SECOND;
    table_each(debt, budget->debts)
        debt->work -= granted < debt->work ? granted : debt->work;
    bool unfinished = budget->unfinished;
    budget->now = now;
    budget->for_nodes = 0;
    budget->unfinished = false;
    return unfinished;
}

static bool is_within(struct filter_budget *budget, const struct debt *debt, uint64_t most)
{
    budget->unfinished |= debt->work >= most;
    return debt->work < most;
}

bool filter_budget_allows_job(struct filter_budget *budget, const char *owner)
{
    return is_within(budget, debt_of(budget, owner), SHARE_PER_SECOND);
}

/* Questions have a second share, since jobs may use up the first in every second. */
bool filter_budget_allows_question(struct filter_budget *budget, const char *owner)
{
    return is_within(budget, debt_of(budget, owner), 2 * (uint64_t)SHARE_PER_SECOND);
}

void filter_budget_charge(struct filter_budget *budget, const char *owner, uint64_t work)
{
    debt_of(budget, owner)->work += work;
}

bool filter_budget_charge_nodes(struct filter_budget *budget, uint64_t work)
{
    budget->for_nodes += work;
    return budget->for_nodes < 4 * (uint64_t)SHARE_PER_SECOND;
}

void filter_budget_free(struct filter_budget *budget)
{
    table_clear(budget->debts, free);
}
