/* Sums of charges, kept by name. */
#pragma once

#include "cmds/acct/grouping.h"
#include "common/base/table.h"

/* What was used of what was asked for, over the runs that tell both. */
struct use {
    double used, asked;
};

struct total {
    char *name; /* a value for each key of its grouping, end to end with their NULs */
    int64_t jobs, runs;
    double cpu_hours, gpu_hours;
    int64_t paid, paid_runs; /* see credit.h */
    int64_t waits, longest_wait;
    double waited;
    struct use cpu, memory;
    UT_hash_handle hh;
};

void total_add(struct total *total, const struct charge *charge);

/* NAN where there is nothing to divide by. */
double total_mean_wait(const struct total *total);
double percent(double part, double whole);

/* A table is a pointer to its first total, and NULL when empty. If the node is a key, the run is
 * split among its nodes, and must have its record. */
void totals_add(struct total **table, const struct grouping *grouping, const struct charge *charge);

/* Under "plain jobs", or under both "sets" and "member N". */
void totals_add_outcome(struct total **table, const struct charge *charge);

/* A member's jobs as a percentage of all sets'. NAN for the other outcomes. */
double totals_won(struct total *table, const struct total *outcome);

enum order {
    ORDER_USE,  /* the most cpu-hours first */
    ORDER_NAME, /* by the first key, and then by the next */
    ORDER_OUTCOME,
};

void totals_sort(struct total **table, enum order order);
void totals_clear(struct total **table);
