#include "sched/state/whole_nodes.h"

#include <sys/param.h>

#include "sched/state/bookings.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"

enum {
    MAX_SEARCHES = 32
};

static enum sharing_word word_of(const struct shape *shape)
{
    return shape->outline.family->request->place.word;
}

static bool takes_any(const struct cluster *cluster, const struct shape *shape,
                      const node_list *nodes)
{
    enum sharing_word word = word_of(shape);
    if (cluster->whole_for[word])
        vec_each(node, nodes)
            if (sharing_at(cluster, word, *node) != SHARING_SHARED)
                return true;
    return false;
}

/* The nodes that a job pays for whole if it is on this one. The list is only lent. */
static node_list taken_with(const struct cluster *cluster, enum sharing_word word, size_t node)
{
    struct node *own = cluster->nodes.items[node];
    enum sharing sharing = sharing_at(cluster, word, node);
    return sharing == SHARING_EXCLHOST
               ? cluster->hosts->items[own->host]
               : (node_list){.items = &own->index, .count = sharing == SHARING_EXCL};
}

/* Adds what its chunks claim on the nodes that it shares to a row of consumables. */
static void add_shared_chunks(const struct request *request, const node_list *nodes,
                              const struct bitmap *taken, int64_t *row)
{
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);)
        if (!bitmap_has(taken, at.node))
            part_add_claims(at.part, (int64_t)at.count, row);
}

props whole_nodes_charge(const struct cluster *cluster, const struct shape *shape,
                         const node_list *nodes)
{
    if (!takes_any(cluster, shape, nodes))
        return (props){0};
    AUTO_BITMAP struct bitmap taken = bitmap_empty(cluster->nodes.count);
    AUTO_FREE int64_t *totals = xcalloc(cluster->consumables.count, sizeof *totals);
    props charge = props_copy(&shape->resources);
    vec_each(node, nodes) {
        node_list fellows = taken_with(cluster, word_of(shape), *node);
        vec_each(fellow, &fellows)
            bitmap_put(&taken, *fellow, true);
    }
    add_shared_chunks(shape->cache->request, nodes, &taken, totals);
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        bitmap_each(node, &taken)
            amount_add_capped(&totals[slot], cluster_row(cluster, cluster->available, node)[slot],
                              1);
        charge_whole_nodes(&charge, cluster->consumables.items[slot], totals[slot]);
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
    if (!takes_any(&mirror->cluster, shape, &offer->nodes))
        return true;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    struct span span = span_needed(offer->start, offer->duration);
    if (shape->reservation && shape->reservation->span.end < span.end)
        span.end = shape->reservation->span.end;
    draw_list draws = shape_draws(mirror, shape, &charge);
    bool affordable =
        whole_nodes_are_allowed(mirror, offer, breach) &&
        draws_fit_guarded(&draws, span, shape->reservation ? 0 : shape_overrun(shape), mirror->now,
                          breach) &&
        (offer->start > mirror->now || pools_admit_now(mirror, shape, &charge, breach));
    vec_free(&draws);
    return affordable;
}

/* What taking the node costs, which is 0 if the job shares it. */
static int64_t price(const struct cluster *cluster, enum sharing_word word, size_t node,
                     size_t slot)
{
    int64_t cost = 0;
    node_list fellows = taken_with(cluster, word, node);
    vec_each(fellow, &fellows)
        amount_add_capped(&cost, cluster_row(cluster, cluster->available, *fellow)[slot], 1);
    return cost;
}

static bool any_costs_at_most(const struct cluster *cluster, enum sharing_word word,
                              const struct bitmap *nodes, size_t slot, int64_t most)
{
    bitmap_each(node, nodes)
        if (price(cluster, word, node, slot) <= MAX(most, 0))
            return true;
    return false;
}

unsigned whole_nodes_spared(const struct mirror *mirror, const struct bitmap *nodes, bool later,
                            const struct limit_breach *breach)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct occupancy *present = mirror->occupancy;
    const struct resource *resource =
        breach->resource ? resource_find(&cluster->resources, breach->resource) : NULL;
    size_t slot = cluster_slot(cluster, resource);
    if (slot == cluster->consumables.count || !comes_with_whole_node(resource))
        return ~0U;
    unsigned spared = 0;
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++) {
        AUTO_BITMAP struct bitmap open = bitmap_copy(nodes);
        bitmap_intersect(&open, later ? &present->usable : &present->admitting[word]);
        if (any_costs_at_most(cluster, word, &open, slot, breach->limit - breach->used))
            spared |= 1U << word;
    }
    return spared;
}

static int64_t cost_of(const struct fit_cache *fit, size_t node, size_t slot)
{
    return price(fit->occupancy->cluster, fit->request->place.word, node, slot);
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

static bool has_all_of(const struct cluster *cluster, size_t node, size_t other)
{
    for (size_t slot = 0; slot < cluster->consumables.count; slot++)
        if (cluster_row(cluster, cluster->available, node)[slot] <
            cluster_row(cluster, cluster->available, other)[slot])
            return false;
    return true;
}

/* A price may read any resource, so those go that have as much of each as the offer's largest. */
static void bar_dearest(struct fit_cache *fit, const node_list *nodes)
{
    const struct cluster *cluster = fit->occupancy->cluster;
    size_t dearest = nodes->items[0];
    vec_each(node, nodes)
        dearest = has_all_of(cluster, *node, dearest) ? *node : dearest;
    bitmap_each(node, &cluster->all)
        if (has_all_of(cluster, node, dearest))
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
    const struct shape_cache *cache = offer->member->shape->cache;
    struct fit_cache *fit = fit_cache_create(cache->request, cache->fit->occupancy);
    for (int i = 0; i < MAX_SEARCHES && !found && (breach.resource || breach.kind == LIMIT_BUDGET);
         i++) {
        const struct resource *resource =
            breach.resource ? resource_find(&cluster->resources, breach.resource) : NULL;
        size_t slot = cluster_slot(cluster, resource);
        if (nearest->wanted > nearest->limit)
            *nearest = breach;
        if (breach.kind == LIMIT_BUDGET)
            bar_dearest(fit, &offer->nodes);
        else if (slot < cluster->consumables.count)
            bar(fit, &offer->nodes, slot, &breach);
        else
            break;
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
