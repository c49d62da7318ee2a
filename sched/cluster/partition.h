/* The lists of nodes that share a value of one resource. Nodes without a value are one list; a
 * string array puts a node in several. */
#pragma once

#include "common/base/numbering.h"
#include "common/pbs/resource.h"
#include "sched/cluster/bitmap.h"
#include "sched/cluster/node.h"

struct partition {
    const struct resource *group;
    node_lists lists;     /* in no order; some may have become empty */
    strings values;       /* of each list; "" for none */
    node_list *of_node;   /* for each row, the numbers of its lists */
    struct bitmap shared; /* has every node that is not alone in a list */
    struct numbering keys;
    struct partition *next;
};

/* Without nodes. */
struct partition *partition_create(const struct resource *group, size_t rows);
void partition_free(struct partition *partition);

/* Adds the node, or moves it to where its values put it. */
void partition_put(struct partition *partition, const struct node *node);
void partition_remove(struct partition *partition, size_t node);
