/* The room that ordinary work leaves to scavengers on the nodes, now and when a booking begins.
 * That includes what is unused of a reservation that is running. */
#pragma once

#include "sched/state/scavengers.h"

/* Stands for a time: only what runs counts, and nothing that is booked. */
#define AT_PRESENT 0

/* Whether the scavengers that stay on the node have any of what ordinary work needs at that time.
 */
bool node_is_crowded(const struct mirror *mirror, size_t node, int64_t time);

/* Whether it is so on any of these nodes that the run has. */
bool run_crowds(const struct mirror *mirror, const struct run *run, const struct bitmap *nodes,
                int64_t time);

/* Whether the scavengers that stay on the node would make a filter of the offer false there. The
 * offer is booked, and its shape's cache is valid. */
bool spoils_filter(const struct mirror *mirror, const struct offer *offer, size_t node);

/* Whether it has begun, so that its jobs take what they need as they start. */
bool reservation_is_open(const struct mirror *mirror, const struct reservation *reservation);

/* How many chunks of a part fit on a node that admits the request, throughout the span. */
size_t idle_room_on(const struct mirror *mirror, const struct request *request,
                    const struct part *part, size_t node, struct span span);

/* Whether a placement that was found for a scavenger is still good throughout the span. */
bool idle_room_allows(const struct mirror *mirror, const struct request *request,
                      const node_list *nodes, struct span span);

/* Nodes for a scavenger, throughout the span. `nodes` is as for window_place. */
bool idle_room_place(const struct mirror *mirror, struct fit_cache *fit, struct span span,
                     node_list *nodes);
