#include "sched/state/whole_nodes.h"

#include <sys/param.h>

#include "sched/state/bookings.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"

enum {
    MAX_SEARCHES = 32
};

static bool is_exclusive(const struct shape *shape)
{
    return shape->outline.family->request->place.sharing != SHARING_SHARED;
}

/* The nodes that a job pays for if it has this one: with exclhost, all of its host's. The list
 * is only lent. */
static node_list taken_with(const struct cluster *cluster, const struct request *request,
                            size_t node)
{
    struct node *own = cluster->nodes.items[node];
    return request->place.sharing == SHARING_EXCLHOST
               ? cluster->hosts->items[own->host]
               : (node_list){.items = &own->index, .count = 1};
}

props whole_nodes_charge(const struct cluster *cluster, const struct shape *shape,
                         const node_list *nodes)
{
    if (!is_exclusive(shape))
        return (props){0};
    AUTO_BITMAP struct bitmap taken = bitmap_empty(cluster->nodes.count);
    props charge = props_copy(&shape->resources);
    vec_each(node, nodes) {
        node_list fellows = taken_with(cluster, shape->outline.family->request, *node);
        vec_each(fellow, &fellows)
            bitmap_put(&taken, *fellow, true);
    }
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        int64_t total = 0;
        bitmap_each(node, &taken)
            amount_add_capped(&total, cluster_row(cluster, cluster->available, node)[slot], 1);
        charge_whole_nodes(&charge, cluster->consumables.items[slot], total);
    }
    return charge;
}

bool whole_nodes_are_allowed(const struct mirror *mirror, const struct offer *offer,
                             struct limit_breach *breach)
{
    const struct member *member = offer->member;
    const struct queue *queue = member->shape->queue;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, member->shape, &offer->nodes);
    return !charge.count || (charge_within_maximums(&charge, &member->shape->resources, queue->name,
                                                    &queue->attributes, &mirror->server,
                                                    &mirror->cluster.resources, breach) &&
                             run_limits_admit_charge(mirror, member, &charge, breach));
}

bool whole_nodes_affordable(struct mirror *mirror, const struct offer *offer,
                            struct limit_breach *breach)
{
    const struct shape *shape = offer->member->shape;
    if (!is_exclusive(shape))
        return true;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    struct span span = span_needed(offer->start, offer->duration);
    if (shape->reservation && shape->reservation->span.end < span.end)
        span.end = shape->reservation->span.end;
    draw_list draws = shape_draws(mirror, shape, &charge);
    bool affordable =
        whole_nodes_are_allowed(mirror, offer, breach) &&
        draws_fit(&draws, span, mirror->now, breach) &&
        (offer->start > mirror->now || pools_admit_now(mirror, shape, &charge, breach));
    vec_free(&draws);
    return affordable;
}

bool whole_nodes_all_exceed(const struct cluster *cluster, const struct bitmap *nodes,
                            const struct limit_breach *breach)
{
    const struct resource *resource =
        breach->resource ? resource_find(&cluster->resources, breach->resource) : NULL;
    size_t slot = cluster_slot(cluster, resource);
    if (slot == cluster->consumables.count || !comes_with_whole_node(resource))
        return false;
    bitmap_each(node, nodes) {
        int64_t cost = cluster_row(cluster, cluster->available, node)[slot];
        if (!cost || cost <= breach->limit - breach->used)
            return false;
    }
    return true;
}

/* What taking the node costs. */
static int64_t cost_of(const struct fit_cache *fit, size_t node, size_t slot)
{
    const struct cluster *cluster = fit->occupancy->cluster;
    int64_t cost = 0;
    node_list fellows = taken_with(cluster, fit->request, node);
    vec_each(fellow, &fellows)
        amount_add_capped(&cost, cluster_row(cluster, cluster->available, *fellow)[slot], 1);
    return cost;
}

/* Nodes that are too large even alone all go. Where only the sum is too large, half of the offer's
 * largest stay, since smaller ones may make up the rest. */
static void bar_largest(struct fit_cache *fit, const node_list *nodes, size_t slot,
                        const struct limit_breach *breach)
{
    const struct cluster *cluster = fit->occupancy->cluster;
    AUTO_BITMAP struct bitmap kept = bitmap_empty(cluster->nodes.count);
    int64_t largest = 0, room = breach->limit - breach->used;
    vec_each(node, nodes)
        largest = MAX(largest, cost_of(fit, *node, slot));
    int64_t most = largest > breach->limit ? breach->limit : MIN(room, largest - 1);
    vec_each(node, nodes)
        bitmap_put(&kept, *node, largest <= room && cost_of(fit, *node, slot) == largest);
    size_t staying = bitmap_count(&kept) / 2;
    bitmap_each(node, &cluster->all) {
        if (staying && bitmap_has(&kept, node))
            staying--;
        else if (cost_of(fit, node, slot) > most)
            fit_cache_bar(fit, node);
    }
}

/* A few large nodes may cost less than many small ones. */
static void bar_smallest(struct fit_cache *fit, const node_list *nodes, size_t slot,
                         const struct limit_breach *breach)
{
    int64_t smallest = INT64_MAX, room = breach->limit - breach->used;
    vec_each(node, nodes)
        smallest = MIN(smallest, cost_of(fit, *node, slot));
    bitmap_each(node, &fit->occupancy->cluster->all)
        if (cost_of(fit, node, slot) <= smallest || cost_of(fit, node, slot) > room)
            fit_cache_bar(fit, node);
}

typedef void node_barring(struct fit_cache *fit, const node_list *nodes, size_t slot,
                          const struct limit_breach *breach);

static bool search_cheaper(struct mirror *mirror, offer_search *search, node_barring *bar,
                           int64_t before, struct offer *offer, struct limit_breach *nearest)
{
    const struct cluster *cluster = &mirror->cluster;
    struct limit_breach breach;
    bool found = whole_nodes_affordable(mirror, offer, &breach);
    struct fit_cache *fit =
        fit_cache_create(offer->member->shape->cache->request, mirror->occupancy);
    for (int i = 0; i < MAX_SEARCHES && !found && breach.resource; i++) {
        size_t slot = cluster_slot(cluster, resource_find(&cluster->resources, breach.resource));
        if (nearest->wanted > nearest->limit)
            *nearest = breach;
        if (slot == cluster->consumables.count)
            break;
        bar(fit, &offer->nodes, slot, &breach);
        if (!search(mirror, fit, before, offer))
            break;
        found = whole_nodes_affordable(mirror, offer, &breach);
    }
    fit_cache_free(fit);
    return found;
}

bool whole_nodes_economize(struct mirror *mirror, offer_search *search, int64_t before,
                           struct offer *offer)
{
    struct shape *shape = offer->member->shape;
    struct limit_breach nearest;
    if (whole_nodes_affordable(mirror, offer, &nearest))
        return true;
    struct offer first = {0};
    offer_assign(&first, offer);
    bool found = search_cheaper(mirror, search, bar_largest, before, offer, &nearest);
    if (!found) {
        offer_assign(offer, &first);
        found = search_cheaper(mirror, search, bar_smallest, before, offer, &nearest);
    }
    vec_free(&first.nodes);
    if (!found) {
        shape->cache->overcharged_in = mirror->passes;
        shape->cache->overcharge = nearest;
    }
    return found;
}
