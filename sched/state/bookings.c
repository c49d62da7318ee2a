#include "sched/state/bookings.h"

#include "sched/cluster/node_sort.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"

/* A job within a reservation leaves the server's pool alone where the reservation has taken some,
 * which its queue then shows. */
draw_list shape_draws(const struct mirror *mirror, const struct shape *shape, const props *charge)
{
    draw_list draws = {0};
    draws_add(&draws, &shape->queue->pools, charge, 0);
    size_t reserved = shape->reservation ? draws.count : 0;
    if (shape->queue->home)
        draws_add(&draws, &shape->queue->home->pools, charge, reserved);
    draws_add(&draws, &mirror->pools, charge, reserved);
    return draws;
}

static void find_draws(struct mirror *mirror, struct shape *shape)
{
    shape->arrangement = mirror->cluster.arrangement;
    shape->reservation = reservation_of_queue(mirror, shape->queue->name);
    vec_free(&shape->draws);
    shape->draws = shape_draws(mirror, shape, &shape->resources);
}

struct request_text demand_text(const struct mirror *mirror, const struct demand *demand)
{
    struct request_text text = demand->text;
    const struct reservation *reservation = reservation_of_queue(mirror, text.queue);
    if (reservation)
        text.queue = queue_home(reservation->shape->queue)->name;
    return text;
}

static struct request *create_request(struct mirror *mirror, const struct demand *demand)
{
    struct request_text text = demand_text(mirror, demand);
    return request_create(&text, &mirror->filters);
}

struct request *shape_request(struct mirror *mirror, struct shape *shape)
{
    struct demand *demand = shape->demand;
    if (shape->arrangement != mirror->cluster.arrangement)
        find_draws(mirror, shape);
    if (!demand->request)
        demand->request = create_request(mirror, demand);
    return demand->request;
}

struct fit_cache *shape_fit_cache(struct mirror *mirror, struct shape *shape)
{
    struct request *request = shape_request(mirror, shape);
    if (!shape->demand->fit)
        shape->demand->fit = fit_cache_create(request, mirror->occupancy);
    return shape->demand->fit;
}

/* Runs. */

/* What runs within a reservation is on the calendar as part of that, and ends with it. Only what it
 * takes beyond the share is counted besides. */
static void book_stretch(struct mirror *mirror, struct shape *shape, struct stretch at, int64_t end,
                         int sign)
{
    const struct request *request = shape_request(mirror, shape);
    struct reservation *reservation = shape->reservation;
    int64_t count = sign * (int64_t)at.count;
    occupancy_book(mirror->occupancy, request, at.part, at.node, count);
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
    for (struct stretch at = {0}; request_next_stretch(request, &nodes, &at);) {
        struct part part =
            run->suspended ? part_when_suspended(&mirror->cluster, at.part) : *at.part;
        if (!run->suspended || part.claims.count)
            book_stretch(mirror, run->shape, (struct stretch){&part, at.node, at.count, at.next},
                         end, sign);
        if (run->suspended)
            vec_free(&part.claims);
    }
    vec_free(&nodes);
}

void bookings_count_run(struct mirror *mirror, const struct run *run, int sign)
{
    if (mirror->cluster.stale)
        return;
    if (run->suspended) {
        book_chunks(mirror, run, run->started + INDEFINITE, sign);
        return;
    }
    int64_t end = run_walltime_end(run);
    book_chunks(mirror, run, end, sign);
    const props *charge = run->charge.count ? &run->charge : &run->shape->resources;
    draw_list own = run->charge.count ? shape_draws(mirror, run->shape, charge) : (draw_list){0};
    const draw_list *draws = run->charge.count ? &own : &run->shape->draws;
    vec_each(draw, draws)
        timeline_count_run(&draw->pool->line, end, &draw->amount, sign);
    vec_free(&own);
    run_limits_count(mirror, &run->identity, run->shape, charge, sign);
    if (run->shape->reservation && run->shape->queue->home)
        reservation_count_run(run->shape->reservation, &mirror->cluster, charge, sign);
    if (sign < 0) {
        order_release(&mirror->order, run->identity.owner);
        order_release(&mirror->order, run->identity.group);
        order_release(&mirror->order, run->identity.project);
    }
}

/* Building anew. */

bool bookings_depends_on_change(const props *before, const props *after)
{
    return limits_differ(LIMIT_RUN, before, after) || limits_differ(LIMIT_POOL, before, after) ||
           props_get(before, "node_sort_key") != props_get(after, "node_sort_key");
}

/* The new request is made before the old one goes, so that their filters stay compiled. */
static void renew_demand(struct mirror *mirror, struct demand *demand)
{
    struct request *old = demand->request;
    fit_cache_free(demand->fit);
    demand->fit = NULL;
    demand->request = create_request(mirror, demand);
    request_free(old);
}

static void read_limits(struct mirror *mirror, const char *queue, const props *attributes,
                        struct limiters *limiters, pool_list *pools)
{
    limiters_read(limiters, LIMIT_RUN, queue, attributes, &mirror->cluster.resources);
    mirror->limited |= limiters->of[LIMIT_RUN] != NULL;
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
    table_each(queue, mirror->catalog.queues)
        drop_limits(&queue->limiters, &queue->pools);
    mirror->limited = false;
    calendar_free(mirror->calendar);
    node_sort_free(mirror->occupancy->sort);
    occupancy_free(mirror->occupancy);
    occupancy_free(mirror->idle);
}

static void create_views(struct mirror *mirror)
{
    mirror->occupancy = occupancy_create(&mirror->cluster);
    mirror->idle = occupancy_create(&mirror->cluster);
    mirror->occupancy->sort =
        node_sort_create(props_get(&mirror->sched, "node_sort_key"), mirror->occupancy);
    mirror->calendar = calendar_create(mirror->occupancy);
    vec_each(node, &mirror->cluster.nodes)
        occupancy_set_usable(mirror->occupancy, (*node)->index, (*node)->usable);
    read_limits(mirror, NULL, &mirror->server, &mirror->limiters, &mirror->pools);
    table_each(queue, mirror->catalog.queues)
        read_limits(mirror, queue->name, &queue->attributes, &queue->limiters, &queue->pools);
}

void bookings_rebuild(struct mirror *mirror)
{
    bookings_clear(mirror);
    cluster_arrange(&mirror->cluster);
    mirror->capacity_stamp++;
    create_views(mirror);
    table_each(demand, mirror->catalog.demands)
        renew_demand(mirror, demand);
    table_each(reservation, mirror->reservations)
        reservation_lay(mirror, reservation,
                        reservation->shape ? shape_request(mirror, reservation->shape) : NULL);
    table_each(run, mirror->runs)
        bookings_count_run(mirror, run, 1);
    vec_each(proposal, &mirror->proposals)
        bookings_count_run(mirror, *proposal, 1);
}
