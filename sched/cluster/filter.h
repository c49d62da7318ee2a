/* The node filters in use. Each distinct text is compiled once, and is evaluated once for each
 * combination of values that it can tell apart. */
#pragma once

#include "common/base/buf.h"
#include "hooks/expr/expr.h"
#include "sched/cluster/changes.h"
#include "sched/cluster/selection.h"

/* Zeroed, with a cluster, is empty. It owns nothing once all is released. */
struct filters {
    struct cluster *cluster;
    struct filter *by_text;
    struct condition *conditions;
    struct selections selections;
    struct verdict *verdicts; /* recent ones, of all filters */
    struct computed_column *computed;
    uint64_t compilations;
    VEC(struct expr_value) values; /* scratch, like `key` */
    struct buf key;
};

/* NULL for NULL. Release each that was acquired. */
struct filter *filter_acquire(struct filters *filters, const char *text);
void filter_release(struct filters *filters, struct filter *filter);

const char *filter_text(const struct filter *filter);

/* Compiles it if need be. The rest need this to have succeeded since the cluster was last stale. */
bool filter_prepare(struct filter *filter, struct error *err);

/* Whether its verdict depends on what runs on a node. */
bool filter_reads_occupancy(const struct filter *filter);

/* `assigned` is the node's row of consumables. An error means no. */
bool filter_accepts(struct filter *filter, const struct node *node, const int64_t *assigned);

/* The same. `*error` is NULL, or what went wrong, until any filter is next used. */
bool filter_judge(struct filter *filter, const struct node *node, const int64_t *assigned,
                  const char **error);

/* The nodes that it accepts under some occupancy, until a node next changes. Exact unless it reads
 * occupancy: then amounts are sampled, so use the answer only to explain and to order, never to
 * exclude a node. */
const struct bitmap *filter_reach(struct filter *filter);

/* Whether filter_reach has its answer at hand. */
bool filter_has_reach(const struct filter *filter);

const struct selection *filter_selection(const struct filter *filter);

/* For one that reads occupancy: the nodes that it is known to refuse at present, to which the
 * caller adds. A node leaves the set when it is on `present`, the list of changes. */
struct bitmap *filter_refusals(struct filter *filter, const struct change_list *present);

/* The latest error in evaluating it, and on which node, or NULL. */
const char *filter_last_error(const struct filter *filter);
