/* A view of what is in use on each node. Placement sees the cluster only through one, so it may
 * be the present, an idle cluster, or a moment that is being planned. */
#pragma once

#include "sched/cluster/request.h"

/* A node's entry in the list of changes, where the latest comes first. */
struct change {
    uint64_t stamp;
    struct change *prev, *next;
};

struct occupancy {
    struct cluster *cluster;
    struct bitmap usable;
    int64_t *assigned; /* laid out like the cluster's `available` */
    struct tenancy *nodes, *hosts;
    uint64_t stamp; /* of the latest change */
    struct change *changes, *latest;
    struct node_sort *sort; /* not owned; NULL to fill nodes in the cluster's order */
};

/* With every node usable and idle. It is valid until the cluster becomes stale. */
struct occupancy *occupancy_create(struct cluster *cluster);
void occupancy_free(struct occupancy *occupancy);

void occupancy_set_usable(struct occupancy *occupancy, size_t node, bool usable);

/* Books chunks of a part on a node, or frees them if `count` is negative. */
void occupancy_book(struct occupancy *occupancy, const struct request *request,
                    const struct part *part, size_t node, int64_t count);

/* The same for a placement that is being tried. It must be undone, and is not listed as a change.
 */
void occupancy_try(struct occupancy *occupancy, const struct part *part, size_t node,
                   int64_t count);

/* Whether the node is usable, and sharing on both sides lets the request onto it. */
bool occupancy_admits(const struct occupancy *occupancy, const struct request *request,
                      size_t node);

/* Whether the part's filters that read occupancy accept the node. */
bool occupancy_passes_filters(const struct occupancy *occupancy, const struct part *part,
                              size_t node);

/* How many more chunks of the part the node's consumables and the arrangement allow. */
size_t occupancy_room(const struct occupancy *occupancy, const struct request *request,
                      const struct part *part, size_t node);

static inline int64_t occupancy_left(const struct occupancy *occupancy, size_t node, size_t slot)
{
    size_t cell = node * occupancy->cluster->consumables.count + slot;
    return amount_left(occupancy->cluster->available[cell], occupancy->assigned[cell]);
}
