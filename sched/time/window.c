#include "sched/time/window.h"

#include "sched/cluster/placer.h"

static bool starts_now(const struct window *window)
{
    return window->span.start <= window->calendar->now;
}

/* The present also knows what runs within reservations, beyond what they reserved. */
static void show_load(const struct window *window, size_t node, const uint64_t *load)
{
    const struct calendar *calendar = window->calendar;
    int64_t *row = cluster_row(calendar->cluster, calendar->view->assigned, node);
    const int64_t *present = cluster_row(calendar->cluster, calendar->present->assigned, node);
    bool now = starts_now(window);
    for (size_t slot = 0; slot < calendar->cluster->consumables.count; slot++) {
        uint64_t amount = load[LOAD_SLOTS + slot];
        row[slot] = now && (uint64_t)present[slot] > amount ? present[slot] : (int64_t)amount;
    }
}

static struct span span_on(const struct window *window, const struct timeline *line)
{
    return (struct span){window->span.start,
                         timeline_guard(line, window->span.end, window->fit->request->overrun)};
}

/* Whether what is on the other nodes of its host lets the request onto the node. */
static bool host_admits(const struct window *window, size_t node, enum sharing sharing)
{
    const struct calendar *calendar = window->calendar;
    const struct cluster *cluster = calendar->cluster;
    uint64_t *load = calendar->other_load;
    if (!bitmap_has(cluster->sharing_hosts, node))
        return true;
    vec_each(sibling, &cluster->hosts->items[cluster->nodes.items[node]->host]) {
        if (*sibling == node)
            continue;
        struct timeline *line = &calendar->nodes[*sibling];
        timeline_load(line, window->span.start, calendar->now, load);
        timeline_raise(line, span_on(window, line), load);
        struct tenancy host = load_tenancy(load);
        if (!tenancy_admits(&(struct tenancy){0}, &host, sharing))
            return false;
    }
    return true;
}

/* A part_test, for all but the amounts. It leaves the node's peak in the calendar's view. */
static bool is_open(const void *context, const struct part *part, size_t node)
{
    const struct window *window = context;
    const struct calendar *calendar = window->calendar;
    const struct request *request = window->fit->request;
    struct timeline *line = &calendar->nodes[node];
    uint64_t *load = calendar->load;
    if (starts_now(window) ? !occupancy_admits(calendar->present, request, node)
                           : !bitmap_has(&calendar->present->usable, node))
        return false;
    timeline_load(line, window->span.start, calendar->now, load);
    bool accepted = true;
    if (window->fit->reads_occupancy) {
        show_load(window, node, load);
        accepted = occupancy_passes_filters(calendar->view, part, node);
    }
    accepted &= timeline_raise(line, span_on(window, line), load);
    show_load(window, node, load);
    struct tenancy own = load_tenancy(load);
    enum sharing sharing = sharing_at(calendar->cluster, request->place.word, node);
    return accepted && tenancy_admits(&own, &own, sharing) && host_admits(window, node, sharing);
}

size_t window_room(const struct window *window, const struct part *part, size_t node)
{
    return is_open(window, part, node)
               ? occupancy_room(window->calendar->view, window->fit->request, part, node)
               : 0;
}

/* `holds` is NULL, or has one for each stretch. */
static bool allows(const struct window *window, const node_list *nodes, const struct hold *holds)
{
    const struct request *request = window->fit->request;
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);) {
        if (holds && calendar_still_fits(window->calendar, holds++))
            continue;
        if (!part_is_eligible(request, at.part, at.node) ||
            window_room(window, at.part, at.node) < at.count)
            return false;
    }
    return request->parts.count == 1 || occupancy_fits(window->calendar->view, request, nodes);
}

/* A job may have been placed while no set could hold it. */
static bool keeps_to_a_set(const struct window *window, const node_list *nodes)
{
    struct placement_sets *sets = request_binding_sets(window->fit->request);
    return !sets || placement_set_with(sets, nodes);
}

bool window_allows(const struct window *window, const node_list *nodes)
{
    return keeps_to_a_set(window, nodes) && allows(window, nodes, NULL);
}

bool window_still_allows(const struct window *window, const node_list *nodes,
                         const struct booking *booking)
{
    if (!keeps_to_a_set(window, nodes))
        return false;
    if (starts_now(window))
        return allows(window, nodes, NULL);
    const struct hold *holds = booking->lines.items;
    for (size_t i = 0; i < booking->node_holds; i++)
        if (!calendar_still_fits(window->calendar, &holds[i]))
            return allows(window, nodes, window->fit->request->parts.count == 1 ? holds : NULL);
    return true;
}

static bool is_open_now(const void *context, const struct part *part, size_t node)
{
    const struct window *window = context;
    return fit_cache_passes(window->fit, part, node) && is_open(window, part, node);
}

/* Takes `sets`, which has the nodes to look at for each part. */
static bool place_among(const struct window *window, struct bitmap *sets, part_test *test,
                        node_list *nodes)
{
    const struct request *request = window->fit->request;
    for (size_t i = 0; i < request->parts.count; i++)
        calendar_drop_filled(window->calendar, &request->parts.items[i], window->span, &sets[i]);
    bool fits = place_chunks(request, window->calendar->view, sets, test, window, nodes);
    bitmaps_free(sets, request->parts.count);
    return fits;
}

/* While nodes drain for a wide job, every shape has room there and must be refused. One refusal
 * stands for the shapes that differ only by a longer walltime. */
static bool place_now(const struct window *window, node_list *nodes)
{
    struct fit_cache *fit = window->fit;
    const struct calendar *calendar = window->calendar;
    if (!fit_cache_place(fit, nodes) ||
        (fit->crowded_in == calendar->era && window->span.end >= fit->crowded_until))
        return false;
    if (window_allows(window, nodes) ||
        place_among(window, fit_cache_candidates(fit), is_open_now, nodes))
        return true;
    if (!fit->reads_occupancy) {
        fit->crowded_in = calendar->era;
        fit->crowded_until = window->span.end;
    }
    return false;
}

bool window_place(const struct window *window, node_list *nodes)
{
    return starts_now(window)
               ? place_now(window, nodes)
               : place_among(window, fit_cache_eligible(window->fit), is_open, nodes);
}
