#include "sched/cluster/fit_cache.h"

#include "sched/cluster/placer.h"

struct fit_cache *fit_cache_create(struct request *request, struct occupancy *occupancy)
{
    struct fit_cache *fit = NEW(struct fit_cache);
    *fit = (struct fit_cache){.request = request, .occupancy = occupancy};
    if (!request_prepare(request)) {
        fit->blocked = true;
        fit->feasibility = INFEASIBLE;
        return fit;
    }
    vec_each(part, &request->parts) {
        vec_each(filter, &part->filters) {
            fit->reads_occupancy |= filter_reads_occupancy(*filter);
            filter_reach(*filter); /* from here on it follows changes of nodes */
        }
    }
    return fit;
}

void fit_cache_free(struct fit_cache *fit)
{
    if (!fit)
        return;
    bitmap_free(&fit->barred);
    free(fit);
}

void fit_cache_bar(struct fit_cache *fit, size_t node)
{
    if (!fit->barred.size)
        fit->barred = bitmap_empty(fit->occupancy->usable.size);
    bitmap_put(&fit->barred, node, true);
    fit->feasibility = FEASIBILITY_UNKNOWN;
}

/* Sets of nodes. */

struct bitmap *fit_cache_eligible(const struct fit_cache *fit)
{
    const struct request *request = fit->request;
    struct bitmap *sets = xcalloc(request->parts.count, sizeof *sets);
    for (size_t i = 0; i < request->parts.count; i++) {
        sets[i] = request_eligible(request, &request->parts.items[i]);
        if (fit->barred.size)
            bitmap_subtract(&sets[i], &fit->barred);
    }
    return sets;
}

struct bitmap *fit_cache_candidates(const struct fit_cache *fit)
{
    const struct request *request = fit->request;
    struct bitmap *sets = fit_cache_eligible(fit), *set = sets;
    vec_each(part, &request->parts) {
        bitmap_intersect(set, &fit->occupancy->admitting[request->place.word]);
        occupancy_narrow(fit->occupancy, part, set);
        vec_each(filter, &part->filters)
            if (filter_reads_occupancy(*filter))
                bitmap_subtract(set, filter_refusals(*filter, &fit->occupancy->changes));
        set++;
    }
    return sets;
}

bool fit_cache_passes(const void *context, const struct part *part, size_t node)
{
    const struct occupancy *present = ((const struct fit_cache *)context)->occupancy;
    const struct cluster *cluster = present->cluster;
    vec_each(filter, &part->filters) {
        if (filter_reads_occupancy(*filter) &&
            !filter_accepts(*filter, cluster->nodes.items[node],
                            cluster_row(cluster, present->assigned, node))) {
            bitmap_put(filter_refusals(*filter, &present->changes), node, true);
            return false;
        }
    }
    return true;
}

struct bitmap *fit_cache_reach(const struct fit_cache *fit)
{
    struct bitmap *sets = fit_cache_eligible(fit);
    for (size_t i = 0; i < fit->request->parts.count; i++)
        vec_each(filter, &fit->request->parts.items[i].filters)
            bitmap_intersect(&sets[i], filter_reach(*filter));
    return sets;
}

/* Whether it fits. */

static void doubt_feasibility(struct fit_cache *fit)
{
    uint64_t stamp = fit->occupancy->cluster->stamp;
    if (fit->feasibility_at != stamp && !fit->request->fault &&
        request_changed_at(fit->request) > fit->feasibility_at)
        fit->feasibility = FEASIBILITY_UNKNOWN;
    fit->feasibility_at = stamp;
}

/* What a node had before is not kept, so all of its room counts as gained. */
static void note_room(struct fit_cache *fit, size_t node)
{
    const struct request *request = fit->request;
    for (size_t i = 0; i < request->parts.count && fit->blocked; i++) {
        if (fit->missing && i != fit->scarce)
            continue;
        size_t room = part_room(fit->occupancy, request, &request->parts.items[i], node);
        fit->missing -= room < fit->missing ? room : fit->missing;
        fit->blocked = !room || fit->missing;
    }
}

bool fit_cache_is_blocked(struct fit_cache *fit)
{
    const struct change_list *changes = &fit->occupancy->changes;
    doubt_feasibility(fit);
    change_each(change, changes, fit->seen) {
        if (!fit->blocked || fit->request->fault)
            break;
        note_room(fit, change_node(changes, change));
    }
    fit->seen = changes->stamp;
    return fit->blocked;
}

static size_t count_missing(const struct fit_cache *fit, const struct part *part,
                            const struct bitmap *open)
{
    size_t room = 0;
    bitmap_each(node, open) {
        room += part_room(fit->occupancy, fit->request, part, node);
        if (room >= part->count)
            return 0;
    }
    return part->count - room;
}

bool fit_cache_place(struct fit_cache *fit, node_list *nodes)
{
    if (fit_cache_is_blocked(fit))
        return false;
    const struct request *request = fit->request;
    struct bitmap *open = fit_cache_candidates(fit);
    fit->blocked = !place_chunks(request, fit->occupancy, open, fit_cache_passes, fit, nodes);
    for (size_t i = 0; i < request->parts.count && fit->blocked && !fit->missing; i++) {
        fit->scarce = i;
        fit->missing = count_missing(fit, &request->parts.items[i], &open[i]);
    }
    bitmaps_free(open, request->parts.count);
    return !fit->blocked;
}

enum feasibility fit_cache_feasibility(struct fit_cache *fit, struct occupancy *idle)
{
    const struct request *request = fit->request;
    doubt_feasibility(fit);
    if (fit->feasibility == FEASIBILITY_UNKNOWN) {
        struct bitmap *reach = fit_cache_reach(fit);
        node_list nodes = {0};
        for (size_t i = 0; i < request->parts.count; i++)
            occupancy_narrow(idle, &request->parts.items[i], &reach[i]);
        bool fits = place_chunks(request, idle, reach, NULL, NULL, &nodes);
        fit->feasibility = fits ? FEASIBLE : INFEASIBLE;
        vec_free(&nodes);
        bitmaps_free(reach, request->parts.count);
    }
    return fit->feasibility;
}

/* The nodes that it avoids count, since it will have them again. */
static bool fits_some_set(const struct request *request, struct occupancy *idle)
{
    struct request confined = *request;
    confined.spans = false;
    confined.avoided = (strings){0};
    struct fit_cache trial = {.request = &confined, .occupancy = idle};
    return fit_cache_feasibility(&trial, idle) == FEASIBLE;
}

void fit_cache_judge_span(struct fit_cache *fit, struct request *request, struct occupancy *idle)
{
    uint64_t stamp = idle->cluster->stamp, last = request->span_judged_at;
    if (!request->may_span || request->fault || last == stamp)
        return;
    request->span_judged_at = stamp;
    if (request_changed_at(request) <= last || request->spans != fits_some_set(request, idle))
        return;
    request->spans = !request->spans;
    fit->blocked = false;
    fit->missing = fit->crowded_in = 0;
    fit->feasibility = FEASIBILITY_UNKNOWN;
}
