/* The nodes and what they offer, whatever runs on them. Each has a row, in the order of creation,
 * and is added, changed and removed in place. What cannot be done so makes the cluster stale, and
 * cluster_arrange then numbers the rows anew, which voids every index and bitmap made before. */
#pragma once

#include "sched/cluster/column.h"
#include "sched/cluster/partition.h"

struct cluster {
    resource_table resources;
    struct node *by_name;
    size_t size; /* how many nodes there are */
    bool stale;
    uint64_t arrangement, definitions; /* count the changes, for caches */
    uint64_t stamp;                    /* of the latest change in place */

    /* Made by cluster_arrange. */
    VEC(struct node *) nodes; /* by row; one without a node has `vacant` */
    size_t rows_used;
    struct node vacant;
    const struct partition *by_host;
    const node_lists *hosts;                  /* its lists */
    const struct bitmap *sharing_hosts;       /* has every node that is not alone on its host */
    VEC(const struct resource *) consumables; /* a place in here is a slot */
    int64_t *available;                       /* a row of slots for each node */
    struct bitmap all;
    size_t whole_for[SHARING_WORDS]; /* how many nodes a job that says so has to itself */
    struct queue_nodes *by_queue;
    struct partition *partitions;
    struct column **columns; /* by resource index; made on first use */
    uint64_t *changed_at;    /* by resource index, the stamp of the last change on any node */
    uint64_t moved_at;       /* when a node last came, went, or changed its queues or its host */
    uint64_t ranked_at;      /* when one last changed its priority or its GPUs */

    struct grouping *grouping; /* see placement_sets.h; its owner sets it after each arrangement */
};

/* A set of resources, which may seem to have more than were put in. */
static inline uint64_t resource_bit(size_t index)
{
    return (uint64_t)1 << index % 64;
}

/* What a change in place did to a row. Zeroed is nothing. */
struct row_change {
    bool any;
    size_t row;
    uint64_t resources; /* see resource_bit; all of them if the node came or went */
    bool moved;         /* it came, went, or changed its queues or its host */
    bool resized;       /* it has another amount of a consumable */
    bool regrouped;     /* it is in another group, of those that placement sets are made from */
    bool reshared;      /* it has another `sharing` */
    size_t old_host;
};

void cluster_init(struct cluster *cluster);
void cluster_free(struct cluster *cluster);

void cluster_define(struct cluster *cluster, const wire_value *definitions);

/* `change` is of use unless the cluster is stale afterwards. */
struct node *cluster_put_node(struct cluster *cluster, const char *name, const props *attributes,
                              struct row_change *change);
void cluster_remove_node(struct cluster *cluster, struct node *node, struct row_change *change);

void cluster_arrange(struct cluster *cluster);

#define GONE_NODE SIZE_MAX

/* The index of each, or GONE_NODE. The caller frees the list. */
node_list cluster_look_up(const struct cluster *cluster, const char *const *names, size_t count);

/* These nodes, and the others of their hosts. */
struct bitmap cluster_hosts_of(const struct cluster *cluster, const node_list *nodes);

size_t cluster_slot(const struct cluster *cluster, const struct resource *consumable);

/* A node's row in `available`, or in a table like it. */
static inline int64_t *cluster_row(const struct cluster *cluster, int64_t *table, size_t node)
{
    return table + node * cluster->consumables.count;
}

/* What a job that says `word` has on the node. */
static inline enum sharing sharing_at(const struct cluster *cluster, enum sharing_word word,
                                      size_t node)
{
    return sharing_given(cluster->nodes.items[node]->sharing, word);
}

/* The nodes that a queue may use. The set follows changes in place. */
const struct bitmap *cluster_queue_nodes(const struct cluster *cluster, const char *queue);

/* Made on first use. It follows changes in place. */
const struct partition *cluster_partition(struct cluster *cluster, const struct resource *group);

/* Valid until a node changes. */
const struct column *cluster_column(const struct cluster *cluster, const struct resource *resource);
