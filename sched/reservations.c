#include "sched/reservations.h"

#include "sched/allowance.h"
#include "sched/explain.h"
#include "sched/ledger.h"
#include "sched/placer.h"
#include "sched/window.h"

static struct reservation *find(const struct mirror *mirror, const char *name)
{
    struct reservation *reservation = NULL;
    HASH_FIND_STR(mirror->reservations, name, reservation);
    return reservation;
}

struct reservation *reservation_of_queue(const struct mirror *mirror, const char *queue)
{
    struct reservation *reservation = find(mirror, queue);
    return reservation && reservation->shape ? reservation : NULL;
}

static void forget(struct reservation *reservation)
{
    booking_free(&reservation->booking);
    bitmap_free(&reservation->node_set);
    bitmap_free(&reservation->slots);
    free(reservation->unused);
    reservation->unused = NULL;
}

void reservations_forget(struct mirror *mirror)
{
    table_each(reservation, mirror->reservations)
        forget(reservation);
}

static void drop(struct mirror *mirror, struct reservation *reservation)
{
    HASH_DEL(mirror->reservations, reservation);
    forget(reservation);
    if (reservation->shape)
        shape_release(&mirror->catalog, reservation->shape);
    strings_free(&reservation->nodes);
    free(reservation->owner);
    free(reservation->name);
    free(reservation);
}

void reservations_free(struct mirror *mirror)
{
    while (mirror->reservations)
        drop(mirror, mirror->reservations);
}

void reservation_remove(struct mirror *mirror, const wire_value *message)
{
    struct reservation *reservation = find(mirror, get_text(message, "name"));
    if (!reservation)
        return;
    drop(mirror, reservation);
    mirror->cluster.stale = true;
}

void reservation_put(struct mirror *mirror, const wire_value *message)
{
    struct shape *shape =
        get(message, "shape") ? shape_find(&mirror->catalog, get_int(message, "shape", 0)) : NULL;
    struct reservation *reservation = NEW(struct reservation);
    *reservation = (struct reservation){
        .name = xstrdup(get_text(message, "name")),
        .span = {get_int(message, "start", 0), get_int(message, "end", 0)},
        .shape = shape ? shape_hold(shape) : NULL,
        .nodes = get_strings(message, "nodes"),
        .owner = get_str(message, "owner") ? xstrdup(get_str(message, "owner")) : NULL,
    };
    reservation_remove(mirror, message);
    HASH_ADD_STR(mirror->reservations, name, reservation);
    mirror->cluster.stale = true;
}

void reservation_count(struct reservation *reservation, const struct cluster *cluster,
                       const struct part *part, size_t node, int64_t count)
{
    part_add_claims(part, count, cluster_row(cluster, reservation->unused, node));
}

static draw_list draws_of(const struct mirror *mirror, const struct reservation *reservation)
{
    draw_list draws = {0};
    draws_add(&draws, &mirror->stocks, &reservation->shape->resources, false);
    return draws;
}

static void book_share(struct mirror *mirror, struct reservation *reservation,
                       const node_list *nodes)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct request *request = ledger_request(mirror, reservation->shape);
    draw_list draws = draws_of(mirror, reservation);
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

static void lay(struct mirror *mirror, struct reservation *reservation)
{
    const struct cluster *cluster = &mirror->cluster;
    reservation->node_set = bitmap_empty(cluster->nodes.count);
    reservation->slots = bitmap_empty(cluster->consumables.count);
    if (!reservation->nodes.count)
        return;
    node_list nodes = reservation_look_up(cluster, reservation);
    vec_each(node, &nodes)
        if (*node != GONE_NODE)
            bitmap_put(&reservation->node_set, *node, true);
    if (reservation->shape)
        book_share(mirror, reservation, &nodes);
    else
        bitmap_each(node, &reservation->node_set)
            booking_add_whole_node(&reservation->booking, mirror->calendar, node);
    reservation->booking.span = reservation->span;
    calendar_lay(mirror->calendar, &reservation->booking);
    vec_free(&nodes);
}

void reservations_lay(struct mirror *mirror)
{
    table_each(reservation, mirror->reservations)
        lay(mirror, reservation);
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

static bool find_nodes(struct mirror *mirror, const struct reservation *reservation,
                       node_list *nodes, struct error *err)
{
    struct window window = {mirror->calendar, ledger_vacancy(mirror, reservation->shape),
                            reservation->span};
    if (window.span.start < mirror->now)
        window.span.start = mirror->now;
    if (vacancy_prospect(window.vacancy, mirror->idle) == PROSPECT_NEVER) {
        AUTO_FREE char *reason = explain(window.vacancy, mirror->idle);
        return fail_plain(err, E_NO_RESOURCES, "%s", reason + strlen(NEVER_RUNS));
    }
    struct limit_breach breach;
    draw_list draws = draws_of(mirror, reservation);
    bool stocked = draws_fit(&draws, window.span, mirror->now, &breach);
    vec_free(&draws);
    if (!stocked) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        return fail_plain(err, E_NO_RESOURCES, "%s", phrase);
    }
    if (!window_place(&window, nodes))
        return fail_plain(
            err, E_NO_RESOURCES,
            "Not enough free nodes available at that time: they are down, reserved, or "
            "held by jobs that may still be running then%s",
            reservation->owner ? ", or kept for jobs that wait" : "");
    return allowance_covers(mirror, reservation, nodes, err);
}

static bool awaits_answer(const struct reservation *reservation)
{
    return reservation->shape && !reservation->nodes.count && !reservation->refused;
}

static void place(struct mirror *mirror, struct reservation *reservation, struct writer *out)
{
    node_list nodes = {0};
    struct error err;
    frame_begin(out, "reservation.placed");
    put_str(out, "name", reservation->name);
    reservation->refused = !find_nodes(mirror, reservation, &nodes, &err);
    if (reservation->refused) {
        put_error(out, &err);
    } else {
        put_nodes(out, &mirror->cluster, &nodes);
        vec_each(node, &nodes)
            vec_push(&reservation->nodes, xstrdup(mirror->cluster.nodes.items[*node]->name));
        mirror->cluster.stale = true;
    }
    frame_end(out);
    vec_free(&nodes);
}

/* A new reservation makes the cluster stale, so the calendar holds no waiting jobs here. */
void reservations_place_first(struct mirror *mirror, struct writer *out)
{
    table_each(reservation, mirror->reservations) {
        if (reservation->owner || !awaits_answer(reservation))
            continue;
        place(mirror, reservation, out);
        mirror_settle(mirror);
    }
}

void reservations_place_last(struct mirror *mirror, struct writer *out)
{
    table_each(reservation, mirror->reservations)
        if (awaits_answer(reservation) && !mirror->cluster.stale)
            place(mirror, reservation, out);
}

/* Whether a waiting job or another reservation is booked on the node during the span. */
static bool is_promised(const struct calendar *calendar, const struct reservation *reservation,
                        size_t node, struct span span)
{
    size_t holds = 0;
    vec_each(hold, &calendar->nodes[node].holds)
        holds += hold->span.start < span.end && span.start < hold->span.end;
    vec_each(own, &reservation->booking.lines)
        holds -= own->line == &calendar->nodes[node];
    return holds > 0;
}

/* Makes the node look as if it had nothing free but what is unused of the share, and what nobody
 * needs during the span of the consumables that are no part of it. */
static void show_share(const struct mirror *mirror, const struct reservation *reservation,
                       size_t node, struct span span)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct calendar *calendar = mirror->calendar;
    const int64_t *present = cluster_row(cluster, mirror->usage->assigned, node);
    int64_t *row = cluster_row(cluster, calendar->view->assigned, node);
    timeline_load(&calendar->nodes[node], span.start, calendar->now, calendar->load);
    timeline_raise(&calendar->nodes[node], span, calendar->load, calendar->spare_load);
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        int64_t peak = (int64_t)calendar->load[LOAD_SLOTS + slot];
        row[slot] =
            peak > present[slot] && !bitmap_has(&reservation->slots, slot) ? peak : present[slot];
    }
    bitmap_each(slot, &reservation->slots) {
        int64_t unused = cluster_row(cluster, reservation->unused, node)[slot];
        if (unused < usage_left(mirror->usage, node, slot))
            row[slot] =
                cluster_row(cluster, cluster->available, node)[slot] - (unused > 0 ? unused : 0);
    }
}

bool reservation_place_within(const struct mirror *mirror, const struct reservation *reservation,
                              struct vacancy *vacancy, int64_t duration, node_list *nodes)
{
    if (!vacancy_place(vacancy, nodes))
        return false;
    int64_t end = mirror->now + duration;
    end = end < reservation->booking.span.end ? end : reservation->booking.span.end;
    AUTO_BITMAP struct bitmap allowed = bitmap_copy(&reservation->node_set);
    table_each(other, mirror->reservations)
        if (!other->shape && other->span.start < end)
            bitmap_subtract(&allowed, &other->node_set);
    struct span span = span_needed(mirror->now, end - mirror->now);
    bool exclusive = vacancy->request->place.sharing != SHARING_SHARED;
    bitmap_each(node, &allowed) {
        if (exclusive && is_promised(mirror->calendar, reservation, node, span))
            bitmap_put(&allowed, node, false);
        show_share(mirror, reservation, node, span);
    }
    size_t part_count = vacancy->request->parts.count;
    struct bitmap *open = xcalloc(part_count, sizeof *open);
    for (size_t i = 0; i < part_count; i++) {
        open[i] = bitmap_copy(&allowed);
        bitmap_intersect(&open[i], &vacancy->open[i]);
    }
    bool fits = place_chunks(vacancy->request, mirror->calendar->view, open, nodes);
    bitmaps_free(open, part_count);
    return fits;
}
