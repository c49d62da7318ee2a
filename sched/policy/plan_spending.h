/* What the starts that a plan has laid out will spend of their projects' budgets. A plan takes each
 * run to last its whole walltime, so nothing comes back. With budgets off, all can be paid for. */
#pragma once

#include "sched/policy/offer.h"

/* Zeroed, with a mirror, is empty. */
struct plan_spending {
    const struct mirror *mirror;
    struct outlay *outlays;
};

void plan_spending_free(struct plan_spending *spending);

/* Whether what remains pays for the member's cheapest start. */
bool plan_spending_admits(const struct plan_spending *spending, const struct member *member);

/* For how many copies of the offer it pays. */
int64_t plan_spending_room(const struct plan_spending *spending, const struct offer *offer);

void plan_spending_add(struct plan_spending *spending, const struct offer *offer, int64_t starts);
