#include "sched/state/rule_changes.h"

#include <sys/param.h>

#include "common/pbs/attribute.h"
#include "common/proto/protocol.h"
#include "sched/cluster/node_sort.h"
#include "sched/state/bookings.h"
#include "sched/state/budgets.h"
#include "sched/state/depths.h"
#include "sched/state/preemption.h"
#include "sched/state/priority.h"
#include "sched/state/reservations.h"
#include "sched/state/scavengers.h"
#include "sched/state/soft_runs.h"

/* Whatever was found not to fit may fit now. */
static void reconsider_all(struct mirror *mirror)
{
    mirror->capacity_stamp++;
    order_release_all(&mirror->order);
    top_jobs_doubt_all(&mirror->top_jobs);
}

/* Between these two, a queue may get other pools, another home or another reservation. */

static run_list unbook_queue(struct mirror *mirror, const struct queue *queue)
{
    if (mirror->cluster.stale)
        return (run_list){0};
    run_list runs = bookings_runs_in(mirror, queue);
    soft_runs_list(mirror, queue, &runs);
    top_jobs_withdraw(&mirror->top_jobs, queue, GONE_NODE);
    bookings_count_runs(mirror, &runs, -1);
    return runs;
}

/* Takes the list. */
static void rebook_queue(struct mirror *mirror, const struct queue *queue, run_list *runs)
{
    if (!mirror->cluster.stale)
        bookings_relink_shapes(mirror, queue);
    bookings_count_runs(mirror, runs, 1);
    vec_free(runs);
    reconsider_all(mirror);
}

/* Reservations. */

/* Takes it off the calendar. */
static void withdraw(struct mirror *mirror, struct reservation *reservation)
{
    if (!mirror->cluster.stale)
        reservation_lift(mirror, reservation);
}

static void lay(struct mirror *mirror, struct reservation *reservation)
{
    if (!mirror->cluster.stale)
        bookings_lay_reservation(mirror, reservation);
}

/* `fresh` may be NULL. */
static void replace(struct mirror *mirror, const char *name, struct reservation *fresh)
{
    struct reservation *old = table_find(mirror->reservations, name);
    struct queue *queue = queue_hold(&mirror->catalog, name);
    run_list runs = unbook_queue(mirror, queue);
    if (old) {
        withdraw(mirror, old);
        reservation_drop(mirror, old);
    }
    if (fresh) {
        HASH_ADD_STR(mirror->reservations, name, fresh);
        lay(mirror, fresh);
    }
    rebook_queue(mirror, queue, &runs);
    queue_release(&mirror->catalog, queue);
}

void reservation_put(struct mirror *mirror, const wire_value *message)
{
    struct reservation *fresh = reservation_read(&mirror->catalog, message);
    replace(mirror, fresh->name, fresh);
}

void reservation_remove(struct mirror *mirror, const wire_value *message)
{
    replace(mirror, READ(reservation_gone, message).name, NULL);
}

void reservation_place(struct mirror *mirror, struct reservation *reservation,
                       const node_list *nodes)
{
    struct queue *queue = queue_hold(&mirror->catalog, reservation->name);
    run_list runs = unbook_queue(mirror, queue);
    withdraw(mirror, reservation);
    vec_each(node, nodes)
        vec_push(&reservation->nodes, xstrdup(mirror->cluster.nodes.items[*node]->name));
    lay(mirror, reservation);
    rebook_queue(mirror, queue, &runs);
    queue_release(&mirror->catalog, queue);
}

/* Settings. */

/* Gives the old ones. */
static props read_attributes(struct mirror *mirror, props *attributes, const wire_value *map)
{
    props old = *attributes;
    *attributes = as_props(map);
    budgets_follow_settings(mirror, &old, attributes);
    mirror->cluster.stale |= grouping_depends_on_change(&old, attributes);
    if (!props_equal(&old, attributes))
        reconsider_all(mirror);
    return old;
}

static bool any_limits_differ(const props *a, const props *b)
{
    return limits_differ(LIMIT_RUN, a, b) || limits_differ(LIMIT_SOFT, a, b) ||
           limits_differ(LIMIT_POOL, a, b);
}

static void change_server(struct mirror *mirror, const wire_value *map)
{
    AUTO_PROPS props old = read_attributes(mirror, &mirror->server, map);
    mirror->reorder |= priority_depends_on_change(&old, &mirror->server);
    mirror->cluster.stale |= preemption_depends_on_change(mirror, &old, &mirror->server);
    if (mirror->cluster.stale || !any_limits_differ(&old, &mirror->server))
        return;
    mirror->cluster.stale =
        !pools_resize(&mirror->pools, &mirror->server, &mirror->cluster.resources);
    bookings_recount_limits(mirror, NULL);
}

static void change_sched(struct mirror *mirror, const wire_value *map)
{
    AUTO_PROPS props old = read_attributes(mirror, &mirror->sched, map);
    mirror->reorder |= priority_depends_on_change(&old, &mirror->sched);
    mirror->cluster.stale |= preemption_depends_on_change(mirror, &old, &mirror->sched);
    const char *keys = props_get(&mirror->sched, "node_sort_key");
    if (mirror->cluster.stale || keys == props_get(&old, "node_sort_key"))
        return;
    node_sort_set_keys(mirror->occupancy->sort, keys);
    if (mirror->scavengers)
        node_sort_set_keys(mirror->scavengers->all->sort, keys);
}

static bool is_home_of_any(const struct mirror *mirror, const struct queue *home)
{
    table_each(queue, mirror->catalog.queues)
        if (queue->home == home)
            return true;
    return false;
}

/* `home` may be NULL. The queue's own reservation draws on the pools of its home. */
static void relink_queue(struct mirror *mirror, struct queue *queue, struct queue *home)
{
    struct reservation *own = table_find(mirror->reservations, queue->name);
    mirror->cluster.stale |= is_home_of_any(mirror, queue);
    run_list runs = unbook_queue(mirror, queue);
    if (own)
        withdraw(mirror, own);
    queue->home = home;
    if (!mirror->cluster.stale) {
        pools_free(&queue->pools);
        pools_read(&queue->pools, queue->name, &queue->attributes, &mirror->cluster.resources);
    }
    if (own)
        lay(mirror, own);
    rebook_queue(mirror, queue, &runs);
}

static void read_scavenging(struct mirror *mirror, struct queue *queue)
{
    const char *delay = props_get(&queue->attributes, "kill_delay");
    bool preemptible = value_amount(TYPE_BOOLEAN, props_get(&queue->attributes, "preemptible"));
    mirror->cluster.stale |= preemptible != queue->preemptible;
    queue->preemptible = preemptible;
    queue->kill_delay =
        delay ? MIN(value_amount(TYPE_LONG, delay), DURATION_MAX) : DEFAULT_KILL_DELAY;
}

/* A queue that has any attributes holds itself. */
static void change_queue(struct mirror *mirror, struct settings_change change)
{
    struct queue *queue = queue_hold(&mirror->catalog, change.name), *old_home = queue->home;
    struct queue *home = change.home ? queue_hold(&mirror->catalog, change.home) : NULL;
    queue->holders -= queue->attributes.count > 0;
    AUTO_PROPS props old = read_attributes(mirror, &queue->attributes, change.attributes);
    mirror->reorder |= queue->shapes && priority_depends_on_change(&old, &queue->attributes);
    queue->holders += queue->attributes.count > 0;
    queue->priority = value_amount(TYPE_LONG, props_get(&queue->attributes, "Priority"));
    int64_t depth = depth_read(&queue->attributes);
    queue->has_depth = depth >= 0;
    queue->depth = queue->has_depth ? (size_t)depth : 0;
    queue->started = value_amount(TYPE_BOOLEAN, props_get(&queue->attributes, "started")) != 0;
    read_scavenging(mirror, queue);
    preemption_rank_queue(mirror, queue);
    mirror->cluster.stale |=
        queue->shapes && preemption_depends_on_change(mirror, &old, &queue->attributes);
    if (mirror->cluster.stale || home != old_home ||
        !pools_resize(&queue->pools, &queue->attributes, &mirror->cluster.resources))
        relink_queue(mirror, queue, home);
    if (!mirror->cluster.stale && any_limits_differ(&old, &queue->attributes))
        bookings_recount_limits(mirror, queue);
    queue_release(&mirror->catalog, old_home);
    queue_release(&mirror->catalog, queue);
}

void settings_put(struct mirror *mirror, const wire_value *message)
{
    struct settings_change change = READ(settings_change, message);
    if (change.kind == KIND_QUEUE)
        change_queue(mirror, change);
    else if (change.kind == KIND_SERVER)
        change_server(mirror, change.attributes);
    else
        change_sched(mirror, change.attributes);
}

void queue_remove(struct mirror *mirror, const wire_value *message)
{
    change_queue(mirror, (struct settings_change){.name = READ(queue_gone, message).name});
}
