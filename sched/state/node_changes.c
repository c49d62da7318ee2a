#include "sched/state/node_changes.h"

#include "sched/cluster/node_sort.h"
#include "sched/state/reservations.h"
#include "sched/state/scavengers.h"

static bool has_runs(const struct mirror *mirror, size_t row)
{
    return timeline_step_count(&mirror->calendar->nodes[row]) > 0 ||
           (mirror->scavengers && mirror->scavengers->on_node[row].count);
}

static bool is_booked(const struct mirror *mirror, size_t row)
{
    table_each(reservation, mirror->reservations)
        if (bitmap_has(&reservation->node_set, row))
            return true;
    return has_runs(mirror, row);
}

static void touch(struct mirror *mirror, size_t row)
{
    occupancy_touch(mirror->occupancy, row);
    occupancy_touch(mirror->idle, row);
    if (mirror->scavengers)
        occupancy_touch(mirror->scavengers->all, row);
    calendar_touch(mirror->calendar, row);
    mirror->capacity_stamp++;
    top_jobs_doubt_all(&mirror->top_jobs);
}

/* Filters that cost too much to follow are prepared anew, within their owners' budgets. */
static bool retest(struct mirror *mirror, const struct row_change *change)
{
    uint64_t before = expr_work();
    bool changed = selections_follow(&mirror->filters.selections, &mirror->cluster, change);
    mirror->cluster.stale |= !filter_budget_charge_nodes(&mirror->budget, expr_work() - before);
    return changed;
}

static void follow(struct mirror *mirror, const struct row_change *change)
{
    const struct cluster *cluster = &mirror->cluster;
    if (!change->any || cluster->stale)
        return;
    node_sort_touch(mirror->occupancy->sort, change->row);
    node_sort_touch(mirror->idle->sort, change->row);
    if (mirror->scavengers)
        node_sort_touch(mirror->scavengers->all->sort, change->row);
    bool displaces = change->moved || change->regrouped || change->reshared;
    if (displaces)
        top_jobs_withdraw(&mirror->top_jobs, NULL, change->row);
    if (retest(mirror, change) || displaces || change->resized)
        touch(mirror, change->row);
    if (!change->moved)
        return;
    occupancy_set_usable(mirror->idle, change->row, bitmap_has(&cluster->all, change->row));
    vec_each(sibling, &cluster->hosts->items[change->old_host])
        touch(mirror, *sibling);
}

static void set_usable(struct mirror *mirror, size_t row, bool usable)
{
    if (mirror->cluster.stale || bitmap_has(&mirror->occupancy->usable, row) == usable)
        return;
    occupancy_set_usable(mirror->occupancy, row, usable);
    if (mirror->scavengers)
        occupancy_set_usable(mirror->scavengers->all, row, usable);
    calendar_touch(mirror->calendar, row);
    mirror->capacity_stamp++;
    top_jobs_doubt_all(&mirror->top_jobs);
}

/* What is booked under a node's name, or on its host, is not moved or booked anew in place. */
void node_put(struct mirror *mirror, const wire_value *message)
{
    struct cluster *cluster = &mirror->cluster;
    struct node_change given = READ(node_change, message);
    AUTO_PROPS props attributes = as_props(given.attributes);
    struct row_change change;
    cluster->stale |= mirror->lacks_nodes && !table_find(cluster->by_name, given.name);
    struct node *node = cluster_put_node(cluster, given.name, &attributes, &change);
    node->usable = given.usable;
    if (!cluster->stale && change.any && change.old_host != node->host)
        cluster->stale = has_runs(mirror, node->index);
    if (!cluster->stale && change.reshared)
        cluster->stale = is_booked(mirror, node->index);
    follow(mirror, &change);
    set_usable(mirror, node->index, node->usable);
}

void node_remove(struct mirror *mirror, const wire_value *message)
{
    struct cluster *cluster = &mirror->cluster;
    const char *name = READ(node_gone, message).name;
    struct node *node = table_find(cluster->by_name, name);
    struct row_change change;
    if (!node)
        return;
    cluster->stale = cluster->stale || is_booked(mirror, node->index);
    set_usable(mirror, node->index, false);
    cluster_remove_node(cluster, node, &change);
    follow(mirror, &change);
}
