#include "sched/state/reservations.h"

#include "common/base/table.h"
#include "common/pbs/attribute.h"
#include "common/pbs/start_limits.h"

struct reservation *reservation_of_queue(const struct mirror *mirror, const char *queue)
{
    struct reservation *reservation = table_find(mirror->reservations, queue);
    return reservation && reservation->shape ? reservation : NULL;
}

static void forget(struct reservation *reservation)
{
    booking_free(&reservation->booking);
    bitmap_free(&reservation->node_set);
    bitmap_free(&reservation->slots);
    free(reservation->unused);
    free(reservation->used);
    reservation->unused = reservation->used = NULL;
    props_free(&reservation->idle);
    reservation->runs = 0;
}

void reservations_forget(struct mirror *mirror)
{
    table_each(reservation, mirror->reservations)
        forget(reservation);
}

void reservation_lift(struct mirror *mirror, struct reservation *reservation)
{
    calendar_lift(mirror->calendar, &reservation->booking);
    calendar_note_gain(mirror->calendar, &reservation->booking);
    forget(reservation);
}

void reservation_drop(struct mirror *mirror, struct reservation *reservation)
{
    HASH_DEL(mirror->reservations, reservation);
    forget(reservation);
    if (reservation->shape)
        catalog_release_shape(&mirror->catalog, reservation->shape);
    strings_free(&reservation->nodes);
    free(reservation->owner);
    free(reservation->group);
    free(reservation->name);
    free(reservation);
}

struct reservation *reservation_read(struct catalog *catalog, const wire_value *message)
{
    struct reservation_change change = READ(reservation_change, message);
    struct shape *shape = catalog_find_shape(catalog, change.shape);
    struct reservation *reservation = NEW(struct reservation);
    *reservation = (struct reservation){
        .name = xstrdup(change.name),
        .span = {change.start, change.end},
        .shape = shape ? shape_retain(shape) : NULL,
        .nodes = as_strings(change.nodes),
        .owner = xstrdup(change.owner),
        .group = xstrdup(change.group),
    };
    return reservation;
}

void reservation_count(struct reservation *reservation, const struct cluster *cluster,
                       const struct part *part, size_t node, int64_t count)
{
    part_add_claims(part, count, cluster_row(cluster, reservation->unused, node));
}

void reservation_count_run(struct reservation *reservation, const struct cluster *cluster,
                           const props *charge, int sign)
{
    const props *share = &reservation->shape->resources;
    if (!reservation->used)
        reservation->used = xcalloc(share->count, sizeof *reservation->used);
    reservation->runs += sign;
    for (size_t i = 0; i < share->count; i++) {
        const struct prop *prop = &share->items[i];
        const struct resource *resource = resource_find(&cluster->resources, prop->name);
        if (!resource || !value_type_is_numeric(resource->type))
            continue;
        int64_t whole = value_amount(resource->type, prop->value);
        int64_t taken = value_amount(resource->type, props_get(charge, prop->name));
        reservation->used[i] += sign * (taken < whole ? taken : whole);
        int64_t left = whole - reservation->used[i];
        AUTO_FREE char *text = left > 0 ? value_format(resource->type, left) : NULL;
        props_set(&reservation->idle, prop->name, text);
    }
}

limit_holds reservations_holds(const struct mirror *mirror, const struct member *member)
{
    limit_holds holds = {0};
    if (member && reservation_of_queue(mirror, member->shape->queue->name))
        return holds;
    table_each(other, mirror->reservations) {
        const struct queue *home = other->shape ? other->shape->queue->home : NULL;
        if (!home || !other->nodes.count)
            continue;
        struct limit_claim claim = {other->owner, other->group,
                                    job_attributes[JOB_PROJECT].fallback,
                                    other->runs ? &other->idle : &other->shape->resources,
                                    .resources_only = other->runs > 0};
        struct limit_hold hold = {claim, other->span.start, other->span.end, home->name};
        if (!member || limit_hold_counts(&hold, member->candidate->identity.owner, mirror->now,
                                         shape_walltime(member->shape)))
            vec_push(&holds, hold);
    }
    return holds;
}

draw_list reservation_draws(const struct mirror *mirror, const struct reservation *reservation)
{
    draw_list draws = {0};
    const struct shape *shape = reservation->shape;
    if (shape->queue->home)
        draws_add(&draws, &shape->queue->home->pools, &shape->resources, 0);
    draws_add(&draws, &mirror->pools, &shape->resources, 0);
    return draws;
}

static void book_share(struct mirror *mirror, struct reservation *reservation,
                       const struct request *request, const node_list *nodes)
{
    const struct cluster *cluster = &mirror->cluster;
    draw_list draws = reservation_draws(mirror, reservation);
    booking_add_chunks(&reservation->booking, mirror->calendar, request, nodes, false);
    booking_add_draws(&reservation->booking, &draws);
    vec_free(&draws);
    reservation->unused =
        xcalloc(cluster->nodes.count * cluster->consumables.count, sizeof *reservation->unused);
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);) {
        reservation_count(reservation, cluster, at.part, at.node, (int64_t)at.count);
        vec_each(claim, &at.part->claims)
            bitmap_put(&reservation->slots, claim->slot, true);
    }
}

node_list reservation_look_up(const struct cluster *cluster, const struct reservation *reservation)
{
    return cluster_look_up(cluster, (const char *const *)reservation->nodes.items,
                           reservation->nodes.count);
}

void reservation_lay(struct mirror *mirror, struct reservation *reservation,
                     const struct request *request)
{
    const struct cluster *cluster = &mirror->cluster;
    reservation->node_set = bitmap_empty(cluster->nodes.count);
    reservation->slots = bitmap_empty(cluster->consumables.count);
    if (!reservation->nodes.count)
        return;
    node_list nodes = reservation_look_up(cluster, reservation);
    vec_each(node, &nodes) {
        mirror->lacks_nodes |= *node == GONE_NODE;
        if (*node != GONE_NODE)
            bitmap_put(&reservation->node_set, *node, true);
    }
    if (request)
        book_share(mirror, reservation, request, &nodes);
    else
        bitmap_each(node, &reservation->node_set)
            booking_add_whole_node(&reservation->booking, mirror->calendar, node);
    reservation->booking.span = reservation->span;
    reservation->booking.reserves = true;
    calendar_lay(mirror->calendar, &reservation->booking);
    vec_free(&nodes);
}

void reservations_prolong(struct mirror *mirror)
{
    table_each(reservation, mirror->reservations) {
        struct booking *booking = &reservation->booking;
        if (booking->laid && booking->span.end <= mirror->now) {
            calendar_lift(mirror->calendar, booking);
            booking->span.end = mirror->now + 1;
            calendar_lay(mirror->calendar, booking);
        }
    }
}
