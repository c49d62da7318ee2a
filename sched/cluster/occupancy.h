/* A view of what is in use on each node. Placement sees the cluster only through one, so it may
 * be the present, an idle cluster, or a moment that is being planned. */
#pragma once

#include "sched/cluster/request.h"

struct occupancy {
    struct cluster *cluster;
    struct bitmap usable;
    int64_t *assigned; /* laid out like the cluster's `available` */
    struct tenancy *nodes, *hosts;
    struct bitmap admitting[SHARING_WORDS]; /* see occupancy_admits */
    struct change_list changes;
    struct thresholds *thresholds;
    struct node_sort *own_sort;
    struct node_sort *sort; /* that, or the order of another occupancy which this one shows */
};

/* With every node usable and idle. It is valid until the cluster becomes stale. */
struct occupancy *occupancy_create(struct cluster *cluster);
void occupancy_free(struct occupancy *occupancy);

/* Lists the node as changed. Call it when the node itself has. */
void occupancy_touch(struct occupancy *occupancy, size_t node);

void occupancy_set_usable(struct occupancy *occupancy, size_t node, bool usable);

/* Books chunks of a part on a node, or frees them if `count` is negative. */
void occupancy_book(struct occupancy *occupancy, const struct request *request,
                    const struct part *part, size_t node, int64_t count);

/* The same for a placement that is being tried. It must be undone, and is not listed as a change.
 */
void occupancy_try(struct occupancy *occupancy, const struct part *part, size_t node,
                   int64_t count);

/* Whether the node is usable, and sharing on both sides lets the request onto it. */
static inline bool occupancy_admits(const struct occupancy *occupancy,
                                    const struct request *request, size_t node)
{
    return bitmap_has(&occupancy->admitting[request->place.word], node);
}

/* Keeps the nodes that have the consumables for a chunk of the part, and a few that nearly do. */
void occupancy_narrow(const struct occupancy *occupancy, const struct part *part,
                      struct bitmap *nodes);

/* Whether the part's filters that read occupancy accept the node. */
bool occupancy_passes_filters(const struct occupancy *occupancy, const struct part *part,
                              size_t node);

/* How many more chunks of the part the node's consumables and the arrangement allow. */
size_t occupancy_room(const struct occupancy *occupancy, const struct request *request,
                      const struct part *part, size_t node);

/* The same, but 0 unless the node is eligible, admits the request and passes the filters. */
size_t part_room(const struct occupancy *occupancy, const struct request *request,
                 const struct part *part, size_t node);

/* Whether there is such room for all the chunks together, each on its node. */
bool occupancy_fits(struct occupancy *occupancy, const struct request *request,
                    const node_list *nodes);

static inline int64_t occupancy_left(const struct occupancy *occupancy, size_t node, size_t slot)
{
    size_t cell = node * occupancy->cluster->consumables.count + slot;
    return amount_left(occupancy->cluster->available[cell], occupancy->assigned[cell]);
}
