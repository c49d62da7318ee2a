/* The order in which nodes are filled: by node_sort_key, and then those last that fewer jobs can do
 * without. A node that changes is moved, and the first of a set is found by bisection. */
#pragma once

#include "sched/cluster/cluster.h"

/* Without keys. `assigned` is the table of an occupancy, which must outlive it. */
struct node_sort *node_sort_create(const struct cluster *cluster, int64_t *assigned);
void node_sort_free(struct node_sort *sort);

/* `keys` is the setting, or NULL. */
void node_sort_set_keys(struct node_sort *sort, const char *keys);

/* The node has changed, or what is assigned on it. The next use moves it. */
void node_sort_touch(struct node_sort *sort, size_t node);

/* Finds the first of `set` at or after `*cursor`, a position in the order. */
bool node_sort_seek(struct node_sort *sort, const struct bitmap *set, size_t *cursor, size_t *node);

/* Puts a list of distinct nodes in that order. */
void node_sort_list(struct node_sort *sort, node_list *nodes);
