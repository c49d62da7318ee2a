#include "sched/allowance.h"

#include <math.h>

#include "sched/ledger.h"

#define MOST_OF_CLUSTER 0.5

/* `held` is laid out like the cluster's `available`. */
static void add_holding(struct mirror *mirror, const struct reservation *reservation,
                        const node_list *nodes, int64_t *held)
{
    const struct cluster *cluster = &mirror->cluster;
    const struct request *request = ledger_request(mirror, reservation->shape);
    for (struct stretch at = {0}; request_next_stretch(request, nodes, &at);) {
        int64_t *row = cluster_row(cluster, held, at.node);
        if (request->place.sharing == SHARING_SHARED)
            part_add_claims(at.part, (int64_t)at.count, row);
        else
            memcpy(row, cluster_row(cluster, cluster->available, at.node),
                   cluster->consumables.count * sizeof *row);
    }
}

/* A node counts for the largest fraction that is held of any one of its consumables. */
static double nodes_worth(const struct cluster *cluster, int64_t *held)
{
    double worth = 0;
    for (size_t node = 0; node < cluster->nodes.count; node++) {
        const int64_t *available = cluster_row(cluster, cluster->available, node);
        const int64_t *row = cluster_row(cluster, held, node);
        double most = 0;
        for (size_t slot = 0; slot < cluster->consumables.count; slot++)
            if (available[slot] > 0)
                most = fmax(most, (double)row[slot] / (double)available[slot]);
        worth += fmin(most, 1);
    }
    return worth;
}

bool allowance_covers(struct mirror *mirror, const struct reservation *reservation,
                      const node_list *nodes, struct error *err)
{
    const struct cluster *cluster = &mirror->cluster;
    int64_t window = value_amount(TYPE_DURATION, props_get(&mirror->server, "resv_user_window"));
    int64_t horizon = mirror->now + window;
    if (!reservation->owner || reservation->span.end <= horizon)
        return true;
    AUTO_FREE int64_t *held =
        xcalloc(cluster->nodes.count * cluster->consumables.count, sizeof *held);
    add_holding(mirror, reservation, nodes, held);
    table_each(other, mirror->reservations) {
        if (!other->nodes.count || other->span.end <= horizon ||
            !text_equal(other->owner, reservation->owner))
            continue;
        node_list theirs = reservation_look_up(cluster, other);
        add_holding(mirror, other, &theirs, held);
        vec_free(&theirs);
    }
    return nodes_worth(cluster, held) <= MOST_OF_CLUSTER * (double)cluster->nodes.count ||
           fail_plain(
               err, E_NO_RESOURCES,
               "Your reservations that end more than %s from now (resv_user_window) may hold "
               "half of the cluster between them. Ask for less, or ask an operator",
               duration_format(window).text);
}
