#include "sched/policy/reserved_share.h"

#include "sched/cluster/placer.h"

/* Whether a waiting job or another reservation is booked on the node during the span. */
static bool is_promised(const struct calendar *calendar, const struct reservation *reservation,
                        size_t node, struct span span)
{
    size_t holds = 0;
    vec_each(hold, timeline_holds(&calendar->nodes[node]))
        holds += spans_overlap((*hold)->span, span);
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
    const int64_t *present = cluster_row(cluster, mirror->occupancy->assigned, node);
    int64_t *row = cluster_row(cluster, calendar->view->assigned, node);
    timeline_load(&calendar->nodes[node], span.start, calendar->now, calendar->load);
    timeline_raise(&calendar->nodes[node], span, calendar->load);
    for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
        int64_t peak = (int64_t)calendar->load[LOAD_SLOTS + slot];
        row[slot] =
            peak > present[slot] && !bitmap_has(&reservation->slots, slot) ? peak : present[slot];
    }
    bitmap_each(slot, &reservation->slots) {
        int64_t unused = cluster_row(cluster, reservation->unused, node)[slot];
        if (unused < occupancy_left(mirror->occupancy, node, slot))
            row[slot] =
                cluster_row(cluster, cluster->available, node)[slot] - (unused > 0 ? unused : 0);
    }
}

struct share {
    const struct mirror *mirror;
    const struct reservation *reservation;
    const struct fit_cache *fit;
    struct span span;
};

static bool is_open(const void *context, const struct part *part, size_t node)
{
    const struct share *share = context;
    show_share(share->mirror, share->reservation, node, share->span);
    return fit_cache_passes(share->fit, part, node) &&
           (sharing_at(&share->mirror->cluster, share->fit->request->place.word, node) ==
                SHARING_SHARED ||
            !is_promised(share->mirror->calendar, share->reservation, node, share->span));
}

bool reservation_place_within(const struct mirror *mirror, const struct reservation *reservation,
                              struct fit_cache *fit, int64_t duration, node_list *nodes)
{
    if (!fit_cache_place(fit, nodes))
        return false;
    int64_t end = mirror->now + duration;
    end = end < reservation->booking.span.end ? end : reservation->booking.span.end;
    AUTO_BITMAP struct bitmap allowed = bitmap_copy(&reservation->node_set);
    table_each(other, mirror->reservations)
        if (!other->shape && other->span.start < end)
            bitmap_subtract(&allowed, &other->node_set);
    struct share share = {mirror, reservation, fit, span_needed(mirror->now, end - mirror->now)};
    size_t part_count = fit->request->parts.count;
    struct bitmap *open = fit_cache_candidates(fit);
    for (size_t i = 0; i < part_count; i++)
        bitmap_intersect(&open[i], &allowed);
    bool fits = place_chunks(fit->request, mirror->calendar->view, open, is_open, &share, nodes);
    bitmaps_free(open, part_count);
    return fits;
}
