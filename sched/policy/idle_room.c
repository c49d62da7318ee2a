#include "sched/policy/idle_room.h"

#include <sys/param.h>

#include "sched/cluster/placer.h"
#include "sched/state/reservations.h"

bool reservation_is_open(const struct mirror *mirror, const struct reservation *reservation)
{
    return reservation->shape && reservation->shape->queue->started &&
           reservation->span.start <= mirror->now;
}

/* The open reservation whose hold it is, or NULL. */
static const struct reservation *lender_of(const struct mirror *mirror, const struct hold *hold)
{
    if (hold->span.start > mirror->now)
        return NULL;
    table_each(reservation, mirror->reservations) {
        const struct booking *booking = &reservation->booking;
        if ((uintptr_t)hold - (uintptr_t)booking->lines.items < booking->node_holds * sizeof *hold)
            return reservation_is_open(mirror, reservation) ? reservation : NULL;
    }
    return NULL;
}

/* Ordinary work on one node at one time. `assigned` lasts until the next is made. */
struct demand {
    struct tenancy tenancy;
    const int64_t *assigned;
};

static void take_out_unused(const struct mirror *mirror, size_t node, int64_t time, uint64_t *load)
{
    const struct cluster *cluster = &mirror->cluster;
    bool lent = false;
    vec_each(hold, timeline_holds(&mirror->calendar->nodes[node])) {
        if ((*hold)->span.end <= time || !lender_of(mirror, *hold))
            continue;
        for (size_t column = 0; column < LOAD_SLOTS; column++)
            load[column] -= (*hold)->load[column];
        lent = true;
    }
    table_each(reservation, lent ? mirror->reservations : NULL)
        if (reservation->unused && reservation->booking.span.end > time &&
            reservation_is_open(mirror, reservation))
            bitmap_each(slot, &reservation->slots)
                load[LOAD_SLOTS + slot] -=
                    (uint64_t)cluster_row(cluster, reservation->unused, node)[slot];
}

static struct demand demand_on(const struct mirror *mirror, size_t node, int64_t time)
{
    const struct occupancy *present = mirror->occupancy;
    uint64_t *load = mirror->calendar->load;
    if (time == AT_PRESENT)
        return (struct demand){present->nodes[node],
                               cluster_row(&mirror->cluster, present->assigned, node)};
    timeline_load(&mirror->calendar->nodes[node], time, mirror->now, load);
    take_out_unused(mirror, node, time, load);
    return (struct demand){load_tenancy(load), (const int64_t *)load + LOAD_SLOTS};
}

static const node_list *host_nodes(const struct cluster *cluster, size_t node)
{
    return &cluster->hosts->items[cluster->nodes.items[node]->host];
}

/* Whether ordinary work, there and on its host, lets a scavenger that is placed so onto the node.
 */
static bool demand_admits(const struct mirror *mirror, size_t node, int64_t time,
                          enum sharing sharing)
{
    const struct tenancy none = {0};
    vec_each(fellow, host_nodes(&mirror->cluster, node)) {
        struct tenancy tenancy = demand_on(mirror, *fellow, time).tenancy;
        if (!tenancy_admits(*fellow == node ? &tenancy : &none, &tenancy, sharing))
            return false;
    }
    return true;
}

/* At present, ordinary work that overbooks a node by itself is only changing places. */
bool node_is_crowded(const struct mirror *mirror, size_t node, int64_t time)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct occupancy *staying = mirror->scavengers->staying;
    const struct tenancy *own = &staying->nodes[node];
    if (!mirror->scavengers->on_node[node].count)
        return false;
    enum sharing sharing = own->exclhost ? SHARING_EXCLHOST
                           : own->excl   ? SHARING_EXCL
                                         : SHARING_SHARED;
    if (own->chunks && !demand_admits(mirror, node, time, sharing))
        return true;
    const int64_t *needed = demand_on(mirror, node, time).assigned;
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        int64_t offered = cluster_row(cluster, cluster->available, node)[slot];
        if (cluster_row(cluster, staying->assigned, node)[slot] >
                amount_left(offered, needed[slot]) &&
            (time != AT_PRESENT || needed[slot] <= offered))
            return true;
    }
    return false;
}

bool run_crowds(const struct mirror *mirror, const struct run *run, const struct bitmap *nodes,
                int64_t time)
{
    node_list own = cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count);
    bool crowds = false;
    vec_each(node, &own)
        crowds = crowds || (*node != GONE_NODE && bitmap_has(nodes, *node) &&
                            node_is_crowded(mirror, *node, time));
    vec_free(&own);
    return crowds;
}

/* Raises the node's row in the calendar's view to what is taken there at that time. */
static void raise_view(const struct mirror *mirror, size_t node, int64_t time)
{
    const struct cluster *cluster = &mirror->cluster;
    const int64_t *needed = demand_on(mirror, node, time).assigned;
    const int64_t *scavenged = cluster_row(cluster, mirror->scavengers->staying->assigned, node);
    int64_t *row = cluster_row(cluster, mirror->calendar->view->assigned, node);
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        int64_t both = needed[slot];
        amount_add_capped(&both, scavenged[slot], 1);
        row[slot] = MAX(row[slot], both);
    }
}

bool spoils_filter(const struct mirror *mirror, const struct offer *offer, size_t node)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct request *request = offer->member->shape->cache->request;
    struct occupancy *view = mirror->calendar->view;
    int64_t *row = cluster_row(cluster, view->assigned, node);
    memset(row, 0, cluster->consumables.count * sizeof *row);
    raise_view(mirror, node, offer->start);
    for (struct stretch at = {0}; request_next_stretch(request, &offer->nodes, &at);)
        if (at.node == node)
            part_add_claims(at.part, -(int64_t)at.count, row);
    for (struct stretch at = {0}; request_next_stretch(request, &offer->nodes, &at);)
        if (at.node == node && !occupancy_passes_filters(view, at.part, node))
            return true;
    return false;
}

/* False if a booking shuts the request out. Leaves the node's peak in the calendar's view. */
static bool show_peak(const struct mirror *mirror, const struct request *request, size_t node,
                      struct span span)
{
    const struct cluster *cluster = &mirror->cluster;
    memcpy(cluster_row(cluster, mirror->calendar->view->assigned, node),
           cluster_row(cluster, mirror->scavengers->all->assigned, node),
           cluster->consumables.count * sizeof(int64_t));
    vec_each(fellow, host_nodes(cluster, node)) {
        vec_each(hold, timeline_holds(&mirror->calendar->nodes[*fellow])) {
            int64_t time = MAX((*hold)->span.start, span.start);
            if (!spans_overlap((*hold)->span, span) || lender_of(mirror, *hold))
                continue;
            if ((*fellow == node && (*hold)->reads_load) ||
                !demand_admits(mirror, node, time, sharing_at(cluster, request->place.word, node)))
                return false;
            raise_view(mirror, node, time);
        }
    }
    return true;
}

size_t idle_room_on(const struct mirror *mirror, const struct request *request,
                    const struct part *part, size_t node, struct span span)
{
    return show_peak(mirror, request, node, span)
               ? occupancy_room(mirror->calendar->view, request, part, node)
               : 0;
}

bool idle_room_allows(const struct mirror *mirror, const struct request *request,
                      const node_list *nodes, struct span span)
{
    vec_each(node, nodes)
        if (!occupancy_admits(mirror->scavengers->all, request, *node) ||
            !show_peak(mirror, request, *node, span))
            return false;
    return occupancy_fits(mirror->calendar->view, request, nodes);
}

struct attempt {
    const struct mirror *mirror;
    const struct fit_cache *fit;
    struct span span;
};

static bool is_open(const void *context, const struct part *part, size_t node)
{
    const struct attempt *attempt = context;
    return show_peak(attempt->mirror, attempt->fit->request, node, attempt->span) &&
           fit_cache_passes(attempt->fit, part, node);
}

bool idle_room_place(const struct mirror *mirror, struct fit_cache *fit, struct span span,
                     node_list *nodes)
{
    struct occupancy *view = mirror->calendar->view;
    if (!fit_cache_place(fit, nodes))
        return false;
    struct bitmap *open = fit_cache_candidates(fit);
    view->sort = fit->occupancy->sort;
    bool fits = place_chunks(fit->request, view, open, is_open,
                             &(struct attempt){mirror, fit, span}, nodes);
    view->sort = mirror->occupancy->sort;
    bitmaps_free(open, fit->request->parts.count);
    return fits;
}
