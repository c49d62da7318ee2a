/* The nodes that pass a test, such as a filter. When a node changes, only the tests that read what
 * changed are tried again, and only on that node. Selections with the same nodes share one set. */
#pragma once

#include "sched/cluster/cluster.h"

typedef bool node_test(void *context, const struct node *node);

/* Zeroed, with `retest`, is not made. It is the first field of whatever has the test. */
struct selection {
    node_test *retest;          /* its context is the selection */
    const struct bitmap *nodes; /* a change of a node may replace it */
    uint64_t arrangement;       /* the cluster's, for which it was made */
    uint64_t changed_at;        /* the cluster's stamp when a verdict last changed, or may have */
    struct readers *readers;
    struct selection *prev, *next;
};

/* Zeroed is empty. It owns nothing once every selection is dropped. */
struct selections {
    struct readers *by_reads;
    struct shared_set *sets;
};

static inline bool selection_is_made(const struct selection *selection,
                                     const struct cluster *cluster)
{
    return selection->arrangement == cluster->arrangement;
}

/* The nodes that pass. Rows have `numbers` below `count`, and one answers for all with its number.
 */
struct bitmap select_alike(const struct cluster *cluster, const uint32_t *numbers, size_t count,
                           node_test *test, void *context);

/* Takes `nodes`. `reads` has a resource_bit for each resource that the test reads. */
void selection_make(struct selections *selections, struct selection *selection,
                    const struct cluster *cluster, struct bitmap nodes, uint64_t reads);

/* Does nothing if it was never made. */
void selection_drop(struct selections *selections, struct selection *selection);

/* True if a verdict changed. */
bool selections_follow(struct selections *selections, const struct cluster *cluster,
                       const struct row_change *change);
