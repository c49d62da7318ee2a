/* For round amounts of each consumable, the nodes that have at least that much left. With them, the
 * nodes that may have room for a chunk are found 64 at a time. A set is made on first use. */
#pragma once

#include "sched/cluster/cluster.h"

/* `assigned` is the table of an occupancy, which must outlive it. */
struct thresholds *thresholds_create(const struct cluster *cluster, int64_t *assigned);
void thresholds_free(struct thresholds *thresholds);

/* The node has changed, or what is assigned on it. */
void thresholds_touch(struct thresholds *thresholds, size_t node);

/* Keeps the nodes that have the amount left, and some that lack up to an eighth of it. */
void thresholds_narrow(struct thresholds *thresholds, size_t slot, int64_t amount,
                       struct bitmap *nodes);
