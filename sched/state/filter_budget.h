/* Shares the scheduler between users. Each owner has a budget in each second for the work that
 * their filters and questions cause. Work is reckoned, not timed: see expr_work. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed is empty. */
struct filter_budget {
    struct debt *debts;
    int64_t now;
    uint64_t for_nodes; /* the work that changes of nodes have caused in this second */
    bool unfinished;    /* something was put off in this second */
};

/* Grants new shares if the clock has moved. True if what was put off may then go on. */
bool filter_budget_set_time(struct filter_budget *budget, int64_t now);

/* Whether the owner has any budget left for jobs; and for questions, which use filters too. */
bool filter_budget_allows_job(struct filter_budget *budget, const char *owner);
bool filter_budget_allows_question(struct filter_budget *budget, const char *owner);

void filter_budget_charge(struct filter_budget *budget, const char *owner, uint64_t work);

/* For work that a change of a node caused. False if there was too much of that in this second. */
bool filter_budget_charge_nodes(struct filter_budget *budget, uint64_t work);

void filter_budget_free(struct filter_budget *budget);
