/* Sorts the nodes by what a filter can tell apart, so that one node answers for each combination.
 * Where a filter computes with a value that differs on each node, as in `load / ncpus < 2`, the
 * result is kept for each node, and serves all filters that compute the same. */
#pragma once

#include "hooks/expr/expr.h"
#include "sched/cluster/cluster.h"

struct computed_column;

/* The value that a filter's input has on a node. `assigned` is the node's row of consumables. */
struct expr_value input_on_node(const struct cluster *cluster, const struct expr_input *input,
                                const struct node *node, const int64_t *assigned);

/* Gives each used row a number, which it shares only with rows on which the filter must give the
 * same under each occupancy. Gives a bound on the numbers. `kept` is NULL at first. */
size_t combinations_number(const struct cluster *cluster, struct computed_column **kept,
                           const struct expr *filter, uint32_t *numbers);

void computed_columns_free(struct computed_column **kept);
