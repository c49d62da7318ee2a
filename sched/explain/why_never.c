#include "sched/explain/why_never.h"

#include "sched/cluster/no_fit.h"
#include "sched/cluster/placer.h"
#include "sched/state/bookings.h"
#include "sched/state/reservations.h"

/* An idle cluster, in which all that a reservation could have but has not is taken. */
static struct occupancy *show_whole_share(struct mirror *mirror,
                                          const struct reservation *reservation)
{
    struct cluster *cluster = &mirror->cluster;
    struct occupancy *view = occupancy_create(cluster);
    node_list nodes = reservation_look_up(cluster, reservation);
    bitmap_each(node, &reservation->node_set)
        bitmap_each(slot, &reservation->slots)
            cluster_row(cluster, view->assigned, node)[slot] =
                cluster_row(cluster, cluster->available, node)[slot];
    const struct request *request = shape_request(mirror, reservation->shape);
    for (struct stretch at = {0}; request_next_stretch(request, &nodes, &at);)
        part_add_claims(at.part, -(int64_t)at.count, cluster_row(cluster, view->assigned, at.node));
    /* The share of a node that has shrunk is all of it. */
    for (size_t i = 0; i < cluster->nodes.count * cluster->consumables.count; i++)
        view->assigned[i] = view->assigned[i] > 0 ? view->assigned[i] : 0;
    vec_free(&nodes);
    return view;
}

static bool fits_share(struct mirror *mirror, const struct reservation *reservation,
                       const struct fit_cache *fit)
{
    size_t part_count = fit->request->parts.count;
    struct bitmap *reach = fit_cache_reach(fit);
    struct occupancy *view = show_whole_share(mirror, reservation);
    node_list nodes = {0};
    for (size_t i = 0; i < part_count; i++)
        bitmap_intersect(&reach[i], &reservation->node_set);
    bool fits = place_chunks(fit->request, view, reach, NULL, NULL, &nodes);
    vec_free(&nodes);
    occupancy_free(view);
    bitmaps_free(reach, part_count);
    return fits;
}

char *why_never(struct mirror *mirror, struct shape *shape)
{
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    const struct reservation *reservation = shape->reservation;
    if (fit_cache_feasibility(fit, mirror->idle) == INFEASIBLE)
        return no_fit_cause(fit, mirror->idle);
    if (!reservation || !reservation->nodes.count || fits_share(mirror, reservation, fit))
        return NULL;
    return xasprintf("Its chunks do not fit into those of reservation %s", reservation->name);
}

static bool is_stranded(struct mirror *mirror, const struct candidate *candidate)
{
    member_each(member, candidate) {
        AUTO_FREE char *cause = why_never(mirror, member->shape);
        if (!cause)
            return false;
    }
    return candidate->member_count > 0;
}

void report_stranded(struct mirror *mirror, struct writer *out)
{
    vec_each(key, &mirror->avoiding) {
        const struct candidate *candidate = candidate_find(mirror->candidates, *key);
        if (is_stranded(mirror, candidate))
            PUT_MESSAGE(out, stranded_report, {*key, candidate->members[0].shape->avoid});
    }
}
