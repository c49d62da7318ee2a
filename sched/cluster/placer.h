/* Finds a node for each chunk of a request: the first that has room, in order of preference.
 *
 * With placement sets, it does that in each set in turn until one has room.
 *
 * That is exact for chunks of one kind. Several kinds make it bin packing, so the most constrained
 * go first; failing that, each kind spares the nodes that later ones could use; failing that, a
 * small request is searched exhaustively, for a bounded number of steps. */
#pragma once

#include "sched/cluster/occupancy.h"

/* Whether the part may use a node that has its consumables. It may set the node's row in the
 * occupancy: it is asked for every part before anything is tried on the node, and only then. */
typedef bool part_test(const void *context, const struct part *part, size_t node);

/* `open` has, for each part, the nodes that it may use if they pass `test`, which may be NULL. Only
 * those are tested that are reached, and one that fails is taken out. On success `nodes` holds one
 * for each chunk, in the order of the select; otherwise it is untouched. Nothing is booked. */
bool place_chunks(const struct request *request, struct occupancy *occupancy, struct bitmap *open,
                  part_test *test, const void *context, node_list *nodes);
