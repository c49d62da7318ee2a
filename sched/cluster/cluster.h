/* The nodes and what they offer, whatever runs on them. A change makes the cluster stale, and
 * cluster_arrange then numbers the nodes anew, which voids every index and bitmap made before. */
#pragma once

#include "common/base/props.h"
#include "common/base/table.h"
#include "common/pbs/resource.h"
#include "hooks/expr/expr.h"
#include "sched/cluster/bitmap.h"

/* Node indexes. */
typedef VEC(size_t) node_list;
typedef VEC(node_list) node_lists;

void node_list_assign(node_list *list, const node_list *other);
void node_lists_free(node_lists *lists);

struct node {
    const char *name;
    props attributes;                     /* those that bear on placement */
    int64_t priority, gpus, memory_class; /* these and `arrival` give the order of preference */
    uint64_t arrival;
    bool usable;
    struct expr_value *values; /* by resource index */
    const char *signature;     /* interned; equal for nodes that differ only in their names */

    size_t index, host;
    size_t offer; /* numbers the signature */
    UT_hash_handle hh;
};

struct cluster {
    resource_table resources;
    struct node *by_name;
    bool stale;
    uint64_t arrivals;
    uint64_t arrangement, definitions; /* count the changes, for caches */

    /* Made by cluster_arrange. */
    VEC(struct node *) nodes; /* the preferred first */
    const node_lists *hosts;
    size_t offer_count;
    VEC(const struct resource *) consumables; /* a place in here is a slot */
    int64_t *available;                       /* a row of slots for each node */
    struct bitmap all;
    struct queue_nodes *by_queue;
    struct partition *partitions;
};

void cluster_init(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

void cluster_define(struct cluster *cluster, const wire_value *definitions);

/* Leaves the cluster fresh if nothing changed that bears on placement. */
struct node *cluster_put_node(struct cluster *cluster, const char *name, const props *attributes);
void cluster_remove_node(struct cluster *cluster, const char *name);

void cluster_arrange(struct cluster *cluster);

#define GONE_NODE SIZE_MAX

/* The index of each, or GONE_NODE. The caller frees the list. */
node_list cluster_look_up(const struct cluster *cluster, const char *const *names, size_t count);

size_t cluster_slot(const struct cluster *cluster, const struct resource *consumable);

/* A node's row in `available`, or in a table like it. */
static inline int64_t *cluster_row(const struct cluster *cluster, int64_t *table, size_t node)
{
    return table + node * cluster->consumables.count;
}

/* The nodes that a queue may use. */
const struct bitmap *cluster_queue_nodes(const struct cluster *cluster, const char *queue);

/* The lists of nodes that share a value of `group`, unless that is NULL, and, if `by_host`, a
 * host. Nodes without a value are one list; a string array puts a node in several. */
const node_lists *cluster_partition(struct cluster *cluster, const struct resource *group,
                                    bool by_host);

/* Whether it is host or vnode, in which nodes with one offer differ. */
bool resource_names_node(const struct resource *resource);

typedef bool node_test(const struct node *node, void *context);

/* Keeps the nodes that pass. Unless the test `reads_names`, one node answers for its offer. */
void cluster_narrow(const struct cluster *cluster, struct bitmap *set, node_test *test,
                    void *context, bool reads_names);
