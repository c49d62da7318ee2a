#include "sched/state/bookings.h"

#include "sched/cluster/node_sort.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"
#include "sched/state/scavengers.h"

/* A job within a reservation leaves the server's pool alone where the reservation has taken some,
 * which its queue then shows. So does a scavenger. */
draw_list shape_draws(const struct mirror *mirror, const struct shape *shape, const props *charge)
{
    draw_list draws = {0};
    draws_add(&draws, &shape->queue->pools, charge, 0);
    size_t reserved = shape->reservation ? draws.count : 0;
    if (shape->queue->home)
        draws_add(&draws, &shape->queue->home->pools, charge, reserved);
    if (!shape->queue->preemptible)
        draws_add(&draws, &mirror->pools, charge, reserved);
    return draws;
}

static void find_draws(struct mirror *mirror, struct shape *shape)
{
    shape->reservation = reservation_of_queue(mirror, shape->queue->name);
    if (!shape->cache)
        return;
    vec_free(&shape->cache->draws);
    shape->cache->draws = shape_draws(mirror, shape, &shape->resources);
}

struct request_text shape_text(const struct shape *shape)
{
    const struct queue *queue =
        queue_home(shape->reservation ? shape->reservation->shape->queue : shape->queue);
    return (struct request_text){queue->name,
                                 shape->select,
                                 props_get(&shape->resources, "place"),
                                 props_get(&shape->resources, "nfilter"),
                                 shape->avoid,
                                 .keys = props_get(&queue->attributes, "node_group_key"),
                                 .in_reservation = shape->reservation != NULL};
}

/* The new request is made before the old one goes, so that their filters stay compiled. */
static void renew_cache(struct mirror *mirror, struct shape *shape)
{
    struct shape_cache *cache = shape->cache =
        shape->cache ? shape->cache : NEW(struct shape_cache);
    struct request *old = cache->request;
    find_draws(mirror, shape);
    struct request_text text = shape_text(shape);
    fit_cache_free(cache->fit);
    cache->fit = NULL;
    cache->found_start = 0;
    cache->request = request_create(&text, &mirror->filters);
    cache->request->overrun = shape->queue->preemptible ? 0 : shape_overrun(shape);
    request_free(old);
    cache->shape = shape;
    cache->arrangement = mirror->cluster.arrangement;
    if (shape->outline.family)
        catalog_list_cache(&mirror->catalog, shape);
}

struct request *shape_request(struct mirror *mirror, struct shape *shape)
{
    if (!shape->cache || shape->cache->arrangement != mirror->cluster.arrangement)
        renew_cache(mirror, shape);
    return shape->cache->request;
}

struct fit_cache *shape_fit_cache(struct mirror *mirror, struct shape *shape)
{
    struct request *request = shape_request(mirror, shape);
    if (!shape->cache->fit)
        shape->cache->fit = fit_cache_create(
            request, shape->queue->preemptible ? mirror->scavengers->all : mirror->occupancy);
    fit_cache_judge_span(shape->cache->fit, request, mirror->idle);
    mirror->span_review.misfiled |= shape->outline.arrangement == mirror->cluster.arrangement &&
                                    shape->outline.family->sets != request_binding_sets(request);
    return shape->cache->fit;
}

/* Runs. */

/* A reservation that has yet to be placed may come to any node or pool. */
static int64_t planned_end(const struct mirror *mirror, const struct run *run)
{
    int64_t end = run_expected_end(run);
    table_each(reservation, run->expected_end ? mirror->reservations : NULL)
        if (!reservation->nodes.count && reservation->span.start >= end &&
            reservation->span.start < run_walltime_end(run))
            end = reservation->span.start + 1;
    return end;
}

static int64_t end_on(const struct timeline *line, const struct run *run, int64_t end)
{
    return run->expected_end ? timeline_guard(line, end, run_walltime_end(run) - end) : end;
}

/* What runs within a reservation is on the calendar as part of that, and ends with it. Only what it
 * takes beyond the share is counted besides. */
static void book_stretch(struct mirror *mirror, const struct run *run, struct stretch at,
                         int64_t end, int sign)
{
    const struct request *request = shape_request(mirror, run->shape);
    struct reservation *reservation = run->shape->reservation;
    int64_t count = sign * (int64_t)at.count;
    if (mirror->scavengers)
        scavengers_count_chunks(mirror->scavengers, run, &at, sign);
    if (run_is_scavenger(run))
        return;
    occupancy_book(mirror->occupancy, request, at.part, at.node, count);
    end = end_on(&mirror->calendar->nodes[at.node], run, end);
    if (!reservation || !bitmap_has(&reservation->node_set, at.node)) {
        calendar_count_run(mirror->calendar, request, &at, sign, end, NULL);
        return;
    }
    reservation_count(reservation, &mirror->cluster, at.part, at.node, -count);
    calendar_count_run(mirror->calendar, request, &at, sign,
                       end < reservation->span.end ? end : reservation->span.end,
                       &reservation->slots);
}

static void book_chunks(struct mirror *mirror, const struct run *run, int64_t end, int sign)
{
    const struct request *request = shape_request(mirror, run->shape);
    node_list nodes = cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count);
    for (size_t i = 0; i < nodes.count; i++)
        mirror->lacks_nodes |= nodes.items[i] == GONE_NODE && *run->nodes[i];
    for (struct stretch at = {0}; request_next_stretch(request, &nodes, &at);) {
        struct part part = run->suspended
                               ? part_when_suspended(&mirror->cluster, at.part, run->released)
                               : *at.part;
        if (!run->suspended || part.claims.count)
            book_stretch(mirror, run, (struct stretch){&part, at.node, at.count, at.next}, end,
                         sign);
        if (run->suspended)
            vec_free(&part.claims);
    }
    vec_free(&nodes);
}

/* For a run that has just been counted against these limits. */
static void excuse_from_soft_limits(struct start_limits limits, const struct run *run, int sign)
{
    struct limit_claim claim = run_limits_claim(&run->identity, run_charge(run));
    for (size_t i = 0; i < COUNT_OF(limits.levels) && !run_counts_softly(run); i++)
        if (limits.levels[i])
            limiter_add(limits.levels[i]->of[LIMIT_SOFT], &claim, -sign);
}

/* What a suspended run has not released of the server's and the queues' consumables. */
static void count_kept_draws(struct mirror *mirror, const struct run *run, int sign)
{
    AUTO_PROPS props kept = resources_kept(run_charge(run), run->released);
    draw_list draws = shape_draws(mirror, run->shape, &kept);
    vec_each(draw, &draws)
        timeline_count_run(&draw->pool->line, run->started + INDEFINITE, &draw->amount, sign);
    vec_free(&draws);
}

void bookings_try_run(struct mirror *mirror, const struct run *run, int sign)
{
    struct queue *queue = run->shape->queue;
    queue->runs += sign;
    if (queue->home)
        queue->home->runs += sign;
    if (run->suspended) {
        book_chunks(mirror, run, run->started + INDEFINITE, sign);
        count_kept_draws(mirror, run, sign);
        return;
    }
    int64_t end = planned_end(mirror, run);
    book_chunks(mirror, run, end, sign);
    const props *charge = run_charge(run);
    draw_list own = run->charge.count ? shape_draws(mirror, run->shape, charge) : (draw_list){0};
    const draw_list *draws = run->charge.count ? &own : &run->shape->cache->draws;
    vec_each(draw, draws)
        timeline_count_run(&draw->pool->line, end_on(&draw->pool->line, run, end), &draw->amount,
                           sign);
    vec_free(&own);
    scavengers_count_draws(mirror, run, sign);
    run_limits_count(mirror, &run->identity, run->shape, charge, sign);
    excuse_from_soft_limits(run_limits_of(mirror, run->shape), run, sign);
    if (run->shape->reservation && run->shape->queue->home)
        reservation_count_run(run->shape->reservation, &mirror->cluster, charge, sign);
    if (sign < 0) {
        order_release(&mirror->order, run->identity.owner);
        order_release(&mirror->order, run->identity.group);
        order_release(&mirror->order, run->identity.project);
    }
}

void bookings_count_run(struct mirror *mirror, const struct run *run, int sign)
{
    if (mirror->cluster.stale)
        return;
    if (mirror->scavengers)
        scavengers_list_run(mirror, run, sign);
    bookings_try_run(mirror, run, sign);
}

static bool is_in(const struct run *run, const struct queue *queue)
{
    return !queue || run->shape->queue == queue || run->shape->queue->home == queue;
}

run_list bookings_runs_in(const struct mirror *mirror, const struct queue *queue)
{
    run_list runs = {0};
    if (queue && !queue->runs)
        return runs;
    table_each(run, mirror->runs)
        if (is_in(run, queue))
            vec_push(&runs, run);
    vec_each(proposal, &mirror->proposals)
        if (is_in(*proposal, queue))
            vec_push(&runs, *proposal);
    return runs;
}

void bookings_count_runs(struct mirror *mirror, const run_list *runs, int sign)
{
    vec_each(run, runs)
        bookings_count_run(mirror, *run, sign);
}

static void read_limiters(struct mirror *mirror, const char *queue, const props *attributes,
                          struct limiters *limiters)
{
    limiters_read(limiters, LIMIT_RUN, queue, attributes, &mirror->cluster.resources);
    mirror->limited |= limiters->of[LIMIT_RUN] != NULL;
    mirror->soft_limited |= limiters->of[LIMIT_SOFT] != NULL;
    mirror->soft_limits_read |= mirror->soft_limited;
}

static void recount_limiters(struct mirror *mirror, const struct queue *queue,
                             struct limiters *limiters)
{
    read_limiters(mirror, queue ? queue->name : NULL, queue ? &queue->attributes : &mirror->server,
                  limiters);
    run_list runs = bookings_runs_in(mirror, queue);
    vec_each(run, &runs) {
        struct limit_claim claim = run_limits_claim(&(*run)->identity, run_charge(*run));
        bool left_out = (*run)->shape->queue->preemptible && limiters == &mirror->limiters;
        if ((*run)->suspended || left_out)
            continue;
        start_limits_add(&(struct start_limits){{limiters}}, &claim, 1);
        excuse_from_soft_limits((struct start_limits){{limiters}}, *run, 1);
    }
    vec_free(&runs);
}

void bookings_recount_limits(struct mirror *mirror, struct queue *queue)
{
    recount_limiters(mirror, queue, queue ? &queue->limiters : &mirror->limiters);
    if (!queue && mirror->scavengers)
        recount_limiters(mirror, NULL, &mirror->scavengers->limiters);
}

/* One of the shape's that was made for this arrangement, or NULL. */
static const struct request *known_request(const struct mirror *mirror, const struct shape *shape)
{
    uint64_t arrangement = mirror->cluster.arrangement;
    if (shape->outline.arrangement == arrangement)
        return shape->outline.family->request;
    return shape->cache && shape->cache->arrangement == arrangement ? shape->cache->request : NULL;
}

/* With another home, a shape may have other nodes. It is then prepared again, and if jobs hold
 * it, so is everything. */
void bookings_relink_shapes(struct mirror *mirror, const struct queue *queue)
{
    for (struct shape *shape = queue->shapes; shape; shape = shape->next_in_queue) {
        const struct request *request = known_request(mirror, shape);
        find_draws(mirror, shape);
        if (!request ||
            request->queue_nodes == cluster_queue_nodes(&mirror->cluster, shape_text(shape).queue))
            continue;
        bool of_reservation = shape->reservation && shape->reservation->shape == shape;
        mirror->cluster.stale |= shape->holders > 1U + of_reservation;
        shape->outline.arrangement = 0;
        if (shape->cache)
            shape->cache->arrangement = 0;
    }
}

void bookings_lay_reservation(struct mirror *mirror, struct reservation *reservation)
{
    reservation_lay(mirror, reservation,
                    reservation->shape ? shape_request(mirror, reservation->shape) : NULL);
}

/* Building anew. */

static void read_limits(struct mirror *mirror, const char *queue, const props *attributes,
                        struct limiters *limiters, pool_list *pools)
{
    read_limiters(mirror, queue, attributes, limiters);
    pools_read(pools, queue, attributes, &mirror->cluster.resources);
}

static void drop_limits(struct limiters *limiters, pool_list *pools)
{
    limiters_free(limiters);
    pools_free(pools);
}

void bookings_clear(struct mirror *mirror)
{
    if (!mirror->occupancy)
        return;
    top_jobs_forget(&mirror->top_jobs);
    reservations_forget(mirror);
    order_release_all(&mirror->order);
    drop_limits(&mirror->limiters, &mirror->pools);
    table_each(queue, mirror->catalog.queues) {
        drop_limits(&queue->limiters, &queue->pools);
        queue->runs = 0;
    }
    mirror->soft_limits_read |= mirror->soft_limited;
    mirror->limited = mirror->soft_limited = mirror->lacks_nodes = false;
    scavengers_free(mirror->scavengers);
    grouping_free(mirror->cluster.grouping);
    calendar_free(mirror->calendar);
    occupancy_free(mirror->occupancy);
    occupancy_free(mirror->idle);
}

static void create_views(struct mirror *mirror)
{
    mirror->occupancy = occupancy_create(&mirror->cluster);
    mirror->idle = occupancy_create(&mirror->cluster);
    node_sort_set_keys(mirror->occupancy->sort, props_get(&mirror->sched, "node_sort_key"));
    mirror->calendar = calendar_create(mirror->occupancy);
    struct present_use use = {mirror->occupancy->assigned, &mirror->occupancy->usable,
                              &mirror->occupancy->changes};
    mirror->cluster.grouping =
        grouping_create(&mirror->cluster, use, &mirror->server, &mirror->sched);
    mirror->span_review = (struct span_review){.begun_at = mirror->cluster.stamp};
    table_each(node, mirror->cluster.by_name)
        occupancy_set_usable(mirror->occupancy, node->index, node->usable);
    read_limits(mirror, NULL, &mirror->server, &mirror->limiters, &mirror->pools);
    table_each(queue, mirror->catalog.queues)
        read_limits(mirror, queue->name, &queue->attributes, &queue->limiters, &queue->pools);
}

static void open_scavengers_books(struct mirror *mirror)
{
    struct scavengers *scavengers = mirror->scavengers = scavengers_create(mirror);
    if (!scavengers)
        return;
    node_sort_set_keys(scavengers->all->sort, props_get(&mirror->sched, "node_sort_key"));
    table_each(node, mirror->cluster.by_name)
        occupancy_set_usable(scavengers->all, node->index, node->usable);
    read_limiters(mirror, NULL, &mirror->server, &scavengers->limiters);
}

void bookings_rebuild(struct mirror *mirror)
{
    bookings_clear(mirror);
    cluster_arrange(&mirror->cluster);
    mirror->capacity_stamp++;
    create_views(mirror);
    open_scavengers_books(mirror);
    table_each(reservation, mirror->reservations)
        bookings_lay_reservation(mirror, reservation);
    run_list runs = bookings_runs_in(mirror, NULL);
    bookings_count_runs(mirror, &runs, 1);
    vec_free(&runs);
}
