#include "sched/policy/displacement.h"

#include <sys/param.h>

#include "sched/policy/fewest.h"
#include "sched/policy/idle_room.h"
#include "sched/policy/offer.h"
#include "sched/policy/scavenged_limits.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"
#include "sched/time/window.h"

enum {
    /* Besides those on the offer's own nodes, it weighs this many of the latest scavengers. */
    MOST_WALKED = 512,
    MOST_WEIGHED = 64,
    CHUNKS_TRIED = 8192, /* in all the placements by which it spares some */
};

struct displacement {
    struct mirror *mirror;
    const struct offer *offer;
    const struct request *request;
    enum leeway leeway;
    struct offer trial;  /* the last that fitted */
    struct bitmap hosts; /* of its nodes, once those are settled */
};

struct limit_claim claim_of_offer(const struct mirror *mirror, const struct offer *offer,
                                  props *whole)
{
    const struct member *member = offer->member;
    *whole = whole_nodes_charge(&mirror->cluster, member->shape, &offer->nodes);
    return run_limits_claim(&member->candidate->identity,
                            whole->count ? whole : &member->shape->resources);
}

static bool is_within_limits(const struct displacement *displacement)
{
    if (displacement->leeway == LEEWAY_ANY)
        return true;
    AUTO_PROPS props whole = {0};
    struct limit_claim claim = claim_of_offer(displacement->mirror, &displacement->trial, &whole);
    struct limit_breach breach;
    return scavenged_limits_admit(displacement->mirror, &claim, &breach);
}

static bool has_room(struct occupancy *all, const struct request *request, const node_list *nodes)
{
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);)
        if (!occupancy_admits(all, request, at.node) ||
            !occupancy_passes_filters(all, at.part, at.node))
            return false;
    return occupancy_fits(all, request, nodes);
}

static bool place_elsewhere(struct displacement *displacement)
{
    struct mirror *mirror = displacement->mirror;
    struct offer *trial = &displacement->trial;
    struct fit_cache *fit =
        fit_cache_create(shape_request(mirror, trial->member->shape), mirror->scavengers->all);
    bool fits =
        displacement->leeway == LEEWAY_ANY
            ? fit_cache_place(fit, &trial->nodes)
            : offer_now_in(mirror, fit, trial) && trial->duration >= displacement->offer->duration;
    fit_cache_free(fit);
    return fits;
}

static bool fits(void *context)
{
    struct displacement *displacement = context;
    struct offer *trial = &displacement->trial;
    offer_assign(trial, displacement->offer);
    if (!has_room(displacement->mirror->scavengers->all, displacement->request, &trial->nodes) &&
        (displacement->leeway == LEEWAY_NONE || !place_elsewhere(displacement)))
        return false;
    return is_within_limits(displacement);
}

static void count(void *context, const struct run *run, int sign)
{
    bookings_try_run(((struct displacement *)context)->mirror, run, sign);
}

/* Whom it weighs. */

static bool may_use_node_of(const struct displacement *displacement, const struct run *run)
{
    const struct node *node = table_find(displacement->mirror->cluster.by_name, run->nodes[0]);
    vec_each(part, &displacement->request->parts)
        if (node && part_is_eligible(displacement->request, part, node->index))
            return true;
    return false;
}

static void add_latest(const struct displacement *displacement, const run_list *from,
                       run_list *runs)
{
    size_t most = runs->count + MOST_WEIGHED;
    for (size_t i = 1; i <= MIN(from->count, MOST_WALKED) && runs->count < most; i++)
        if (may_use_node_of(displacement, from->items[from->count - i]))
            vec_push(runs, from->items[from->count - i]);
}

static void add_those_on(const struct mirror *mirror, const struct bitmap *nodes,
                         bool only_stopping, run_list *runs)
{
    bitmap_each(node, nodes)
        vec_each(run, &mirror->scavengers->on_node[node])
            if (!only_stopping || (*run)->stopping)
                vec_push(runs, *run);
}

static run_list gather(const struct displacement *displacement)
{
    struct mirror *mirror = displacement->mirror;
    const struct scavengers *scavengers = mirror->scavengers;
    const struct offer *offer = displacement->offer;
    AUTO_BITMAP struct bitmap nodes = cluster_hosts_of(&mirror->cluster, &offer->nodes);
    run_list runs = {0};
    if (displacement->leeway != LEEWAY_ANY) {
        AUTO_PROPS props whole = {0};
        struct limit_claim claim = claim_of_offer(mirror, offer, &whole);
        scavenged_limits_find(mirror, &claim, &runs);
    }
    add_those_on(mirror, &nodes, false, &runs);
    if (displacement->leeway != LEEWAY_NONE) {
        add_latest(displacement, &scavengers->stopping, &runs);
        add_latest(displacement, &scavengers->running, &runs);
    }
    scavengers_sort(&runs);
    return runs;
}

/* For a wide job, fewest_runs gives up early. With its nodes settled, a look at a run's own tells
 * whether that may stay. */

static void book_trial(const struct displacement *displacement, int sign)
{
    const struct request *request = displacement->request;
    for (struct stretch at = {0}; request_next_stretch(request, &displacement->trial.nodes, &at);)
        occupancy_book(displacement->mirror->occupancy, request, at.part, at.node,
                       sign * (int64_t)at.count);
}

static bool may_stay(void *context, const struct run *run)
{
    const struct displacement *displacement = context;
    return !run->stopping &&
           !run_crowds(displacement->mirror, run, &displacement->hosts, AT_PRESENT) &&
           is_within_limits(displacement);
}

static bool choose(struct displacement *displacement, run_list *runs)
{
    const struct shape *shape = displacement->offer->member->shape;
    bool by_filter = shape->cache->fit->reads_occupancy;
    size_t most_tests = by_filter ? 0 : 1 + CHUNKS_TRIED / (1 + displacement->request->chunk_count);
    struct run_trial trial = {count, fits, displacement, most_tests};
    if (!fewest_runs(&trial, runs)) {
        runs->count = 0;
        return false;
    }
    if (!by_filter) {
        displacement->hosts =
            cluster_hosts_of(&displacement->mirror->cluster, &displacement->trial.nodes);
        book_trial(displacement, 1);
        spare_each(&trial, may_stay, runs);
        book_trial(displacement, -1);
    }
    vec_each(run, runs)
        count(displacement, *run, 1);
    if (!runs->count) /* all were spared, for the room that those leave */
        add_those_on(displacement->mirror, &displacement->hosts, true, runs);
    bitmap_free(&displacement->hosts);
    return true;
}

bool scavengers_in_way(struct mirror *mirror, struct offer *offer, enum leeway leeway,
                       run_list *in_way)
{
    struct shape *shape = offer->member->shape;
    if (!mirror->scavengers || shape->queue->preemptible)
        return true;
    struct displacement displacement = {mirror, offer, shape_fit_cache(mirror, shape)->request,
                                        .leeway = leeway};
    bool found = fits(&displacement);
    if (!found) {
        *in_way = gather(&displacement);
        found = choose(&displacement, in_way);
    }
    if (found)
        offer_assign(offer, &displacement.trial);
    vec_free(&displacement.trial.nodes);
    return found;
}

/* Within a reservation, a job ends with that at the latest. */
bool offer_can_await(struct mirror *mirror, const struct offer *offer, const run_list *in_way)
{
    struct shape *shape = offer->member->shape;
    struct offer longer = *offer;
    vec_each(run, in_way)
        longer.duration = MAX(longer.duration, offer->duration + (*run)->shape->queue->kill_delay);
    if (longer.duration == offer->duration || offer->duration == INDEFINITE || shape->reservation)
        return true;
    struct window window = {mirror->calendar, shape_fit_cache(mirror, shape),
                            span_needed(mirror->now, longer.duration)};
    return draws_fit(&shape->cache->draws, window.span, mirror->now, NULL) &&
           window_allows(&window, &offer->nodes);
}

void add_scavenger(victim_list *victims, const struct run *run)
{
    vec_push(victims, (struct victim){run->key, .method = run->rerunnable ? PREEMPT_REQUEUE
                                                                          : PREEMPT_DELETE});
}
