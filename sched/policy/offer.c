#include "sched/policy/offer.h"

#include "sched/policy/idle_room.h"
#include "sched/policy/reserved_share.h"
#include "sched/state/bookings.h"
#include "sched/state/budgets.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"
#include "sched/time/forecast.h"

/* Over the span, and at the reservations that its hard walltime reaches. */
static bool pools_allow(const struct mirror *mirror, const struct shape *shape, struct span span,
                        struct limit_breach *breach)
{
    return draws_fit_guarded(&shape->cache->draws, span, shape->cache->request->overrun,
                             mirror->now, breach);
}

static bool fits(struct mirror *mirror, struct shape *shape, struct fit_cache *fit,
                 struct span span, node_list *nodes)
{
    struct window window = {mirror->calendar, fit, span};
    return pools_allow(mirror, shape, span, NULL) && window_place(&window, nodes);
}

/* Gives a member that shrinks to fit the longest gap that there is. A booking whose start is not
 * known marks no gap. */
static void lengthen(struct mirror *mirror, struct fit_cache *fit, struct offer *offer)
{
    struct shape *shape = offer->member->shape;
    node_list nodes = {0};
    for (int64_t duration = shape->longest; duration > offer->duration;) {
        if (fits(mirror, shape, fit, span_needed(offer->start, duration), &nodes)) {
            offer->duration = duration;
            node_list_assign(&offer->nodes, &nodes);
            break;
        }
        int64_t end = offer->start + (duration < DURATION_MAX ? duration : DURATION_MAX);
        duration = calendar_start_before(mirror->calendar, end) - offer->start;
    }
    vec_free(&nodes);
}

static bool fits_within_reservation(struct mirror *mirror, struct fit_cache *fit,
                                    struct offer *offer)
{
    struct shape *shape = offer->member->shape;
    int64_t left = shape->reservation->span.end - mirror->now;
    if (shape->shrinks)
        offer->duration = left < shape->longest ? left : shape->longest;
    return left > 0 && offer->duration >= shape->shortest &&
           shape->reservation->span.start <= mirror->now &&
           draws_fit(&shape->cache->draws, span_needed(mirror->now, left), mirror->now, NULL) &&
           reservation_place_within(mirror, shape->reservation, fit,
                                    offer->duration + fit->request->overrun, &offer->nodes);
}

static bool search_now(struct mirror *mirror, struct fit_cache *fit, UNUSED int64_t before,
                       struct offer *offer)
{
    struct shape *shape = offer->member->shape;
    *offer = (struct offer){offer->member, mirror->now, shape->shortest, offer->nodes};
    if (shape->queue->preemptible) {
        offer->duration = shape->longest;
        return idle_room_place(mirror, fit,
                               scavenger_span(mirror, shape->queue, shape_walltime(shape)),
                               &offer->nodes);
    }
    if (shape->reservation)
        return fits_within_reservation(mirror, fit, offer);
    if (!fits(mirror, shape, fit, span_needed(mirror->now, shape->shortest), &offer->nodes))
        return false;
    lengthen(mirror, fit, offer);
    return true;
}

/* For an offer whose shortest run is affordable. Always true. */
static bool keep_to_budget(const struct mirror *mirror, struct offer *offer)
{
    const struct shape *shape = offer->member->shape;
    if (!shape->shrinks)
        return true;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    budget_shorten(mirror, offer, &charge);
    return true;
}

void offer_quote(const struct mirror *mirror, const struct offer *offer, struct writer *out)
{
    const struct shape *shape = offer->member->shape;
    AUTO_PROPS props charge = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    budget_quote(mirror, shape, &charge, out);
}

bool offer_now(struct mirror *mirror, const struct member *member, struct offer *offer)
{
    struct fit_cache *fit = shape_fit_cache(mirror, member->shape);
    struct limit_breach breach;
    if (fit_cache_is_blocked(fit) ||
        !pools_admit_now(mirror, member->shape, &member->shape->resources, &breach))
        return false;
    offer->member = member;
    return search_now(mirror, fit, END_OF_TIME, offer) &&
           whole_nodes_economize(mirror, search_now, END_OF_TIME, offer) &&
           keep_to_budget(mirror, offer);
}

bool offer_now_in(struct mirror *mirror, struct fit_cache *fit, struct offer *offer)
{
    struct occupancy *ordinary = mirror->occupancy;
    struct limit_breach breach;
    mirror->calendar->present = mirror->occupancy = fit->occupancy;
    bool found = search_now(mirror, fit, END_OF_TIME, offer);
    mirror->calendar->present = mirror->occupancy = ordinary;
    return found && whole_nodes_affordable(mirror, offer, &breach) && keep_to_budget(mirror, offer);
}

bool shape_lacks_pool(const struct mirror *mirror, const struct shape *shape,
                      struct limit_breach *breach, int64_t *duration)
{
    int64_t now = mirror->now, left = shape->reservation ? shape->reservation->span.end - now : 1;
    *duration = 0;
    if (!pools_admit_now(mirror, shape, &shape->resources, breach) ||
        !draws_fit(&shape->cache->draws, span_needed(now, left > 0 ? left : 1), now, breach))
        return true;
    *duration = shape->shortest;
    if (shape->reservation)
        return false;
    if (!draws_fit(&shape->cache->draws, span_needed(now, *duration), now, breach))
        return true;
    *duration = shape_walltime(shape);
    return shape->soft && !pools_allow(mirror, shape, span_needed(now, shape->shortest), breach);
}

bool shape_is_hopeless(const struct mirror *mirror, const struct shape *shape)
{
    return shape->queue->preemptible || shape->hopeless_in == mirror->capacity_stamp;
}

static bool search_later(struct mirror *mirror, struct fit_cache *fit, int64_t before,
                         struct offer *offer)
{
    struct shape *shape = offer->member->shape;
    offer->duration = shape->shortest;
    if (fit_cache_feasibility(fit, mirror->idle) != FEASIBLE)
        return false;
    offer->start = forecast_start(mirror->calendar, fit, &shape->cache->draws, offer->duration,
                                  (struct span){mirror->now + 1, before}, &offer->nodes);
    if (offer->start < END_OF_TIME)
        lengthen(mirror, fit, offer);
    return offer->start < END_OF_TIME;
}

bool offer_later(struct mirror *mirror, const struct member *member, int64_t before,
                 struct offer *offer)
{
    struct shape *shape = member->shape;
    if (shape_is_hopeless(mirror, shape))
        return false;
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    offer->member = member;
    if (!shape->reservation && search_later(mirror, fit, before, offer))
        return whole_nodes_economize(mirror, search_later, before, offer);
    if (shape->reservation || fit->feasibility == INFEASIBLE || before == END_OF_TIME)
        shape->hopeless_in = mirror->capacity_stamp;
    return false;
}

/* Pools, limits on whole nodes and filters that read occupancy can give way although no node has
 * gained room. */
bool offer_may_improve(struct mirror *mirror, const struct member *member, int64_t before,
                       uint64_t gains_seen)
{
    struct shape *shape = member->shape;
    const struct fit_cache *fit = shape_fit_cache(mirror, shape);
    const struct request *request = fit->request;
    return request->fault || shape->cache->draws.count || fit->reads_occupancy ||
           mirror->cluster.whole_for[request->place.word] ||
           forecast_may_improve(mirror->calendar, request, shape->shortest,
                                (struct span){mirror->now + 1, before}, gains_seen);
}

/* Every pass asks again, and what the last one found mostly holds. */
bool offer_any_later(struct mirror *mirror, const struct member *member, int64_t before,
                     struct offer *offer)
{
    struct shape *shape = member->shape;
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    struct shape_cache *cache = shape->cache;
    struct window window = {mirror->calendar, fit,
                            span_needed(cache->found_start, shape->shortest)};
    struct limit_breach breach;
    *offer = (struct offer){member, cache->found_start, shape->shortest, offer->nodes};
    node_list_assign(&offer->nodes, &cache->found_nodes);
    if (offer->start > mirror->now && offer->start < before && !shape->reservation &&
        pools_allow(mirror, shape, window.span, NULL) && window_allows(&window, &offer->nodes) &&
        whole_nodes_affordable(mirror, offer, &breach))
        return true;
    if (!offer_later(mirror, member, before, offer))
        return false;
    cache->found_start = offer->start;
    node_list_assign(&cache->found_nodes, &offer->nodes);
    return true;
}

bool offer_confirm(struct mirror *mirror, struct offer *offer, const struct booking *booking)
{
    struct shape *shape = offer->member->shape;
    if (offer->start < mirror->now)
        offer->start = mirror->now;
    struct window window = {mirror->calendar, shape_fit_cache(mirror, shape),
                            span_needed(offer->start, offer->duration)};
    if (!pools_allow(mirror, shape, window.span, NULL) ||
        !window_still_allows(&window, &offer->nodes, booking))
        return false;
    struct limit_breach breach;
    if (offer->start == mirror->now)
        lengthen(mirror, window.fit, offer);
    return (offer->start > mirror->now ||
            pools_admit_now(mirror, shape, &shape->resources, &breach)) &&
           whole_nodes_affordable(mirror, offer, &breach) && keep_to_budget(mirror, offer);
}

int64_t offer_saving(const struct offer *offer, const struct member *member)
{
    return offer->duration + offer->member->delay - member->shape->longest - member->delay;
}

int64_t offer_deadline(const struct offer *best, const struct member *member)
{
    if (!best->member)
        return END_OF_TIME;
    if (!member->candidate->by_finish)
        return best->start;
    return best->start + offer_saving(best, member);
}
