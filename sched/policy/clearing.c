#include "sched/policy/clearing.h"

#include <sys/param.h>

#include "sched/policy/displacement.h"
#include "sched/policy/fewest.h"
#include "sched/policy/idle_room.h"
#include "sched/policy/scavenged_limits.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"

enum {
    RUNS_UNMETERED = 1000
};

/* What ordinary work needs at one time. */
struct need {
    struct mirror *mirror;
    int64_t time;                    /* or AT_PRESENT */
    struct bitmap crowded;           /* those of its nodes that are */
    bool weighs_sums;                /* of the server's pools and limits */
    const struct limit_claim *claim; /* a top job's or a resuming run's, or NULL */
    const struct offer *watcher;     /* a top job's whose filter reads occupancy, or NULL */
    struct job_key job;              /* these two are as for stops_send */
    const char *reservation;
};

/* How much of the pool scavengers must give back. */
static int64_t shortage(const struct need *need, size_t index)
{
    const struct mirror *mirror = need->mirror;
    struct pool *pool = mirror->pools.items[index];
    int64_t drawn = mirror->scavengers->drawn[index];
    uint64_t needed = 0;
    if (!drawn)
        return 0;
    timeline_load(&pool->line, MAX(need->time, mirror->now), mirror->now, &needed);
    if (need->time == AT_PRESENT && needed > (uint64_t)pool->total)
        return 0;
    return MAX(0, drawn - amount_left(pool->total, (int64_t)needed));
}

static bool is_over_limit(const struct need *need, struct limit_breach *breach)
{
    return need->claim && !scavenged_limits_admit(need->mirror, need->claim, breach);
}

/* Whether a pool or a limit is short. Unless `run` is NULL, only those count that it adds to. */
static bool sums_are_short(const struct need *need, const struct run *run)
{
    const pool_list *pools = &need->mirror->pools;
    struct limit_breach breach;
    for (size_t i = 0; i < pools->count; i++)
        if ((!run || charge_on_pool(run_charge(run), pools->items[i])) && shortage(need, i))
            return true;
    return is_over_limit(need, &breach) &&
           (!run || counts_in_breach(&run->identity, run_charge(run), &breach));
}

static void add_those_on_nodes(const struct need *need, run_list *runs)
{
    bitmap_each(node, &need->crowded)
        vec_each(run, &need->mirror->scavengers->on_node[node])
            if (!(*run)->stopping)
                vec_push(runs, *run);
    scavengers_sort(runs);
}

/* Runs that will have gone by themselves are taken out of the books meanwhile. */

static bool goes_in_time(const struct need *need, const struct run *run)
{
    const struct reservation *reservation = run->shape->reservation;
    int64_t end = run_is_scavenger(run) ? run_walltime_end(run) : run_expected_end(run);
    return run->stopping || (!run->suspended && end <= need->time) ||
           (reservation && reservation->span.end <= need->time);
}

static run_list find_going(const struct need *need)
{
    run_list runs = {0}, going = {0};
    if (need->weighs_sums)
        runs = bookings_runs_in(need->mirror, NULL);
    else
        add_those_on_nodes(need, &runs);
    vec_each(run, &runs)
        if (goes_in_time(need, *run))
            vec_push(&going, *run);
    vec_free(&runs);
    return going;
}

/* The calendar has the end of an ordinary run already. */
static void count_going(struct mirror *mirror, const run_list *going, int sign)
{
    vec_each(run, going) {
        if (run_is_scavenger(*run))
            bookings_count_run(mirror, *run, sign);
        else
            scavenged_limits_count(mirror, *run, sign);
    }
}

/* Choosing. */

static void add_those_in_sums(const struct need *need, run_list *runs)
{
    struct mirror *mirror = need->mirror;
    const run_list *running = &mirror->scavengers->running;
    for (size_t pool = 0; pool < mirror->pools.count; pool++) {
        int64_t lacking = shortage(need, pool);
        for (size_t i = running->count; lacking > 0 && i-- > 0;) {
            int64_t has = charge_on_pool(run_charge(running->items[i]), mirror->pools.items[pool]);
            if (has)
                vec_push(runs, running->items[i]);
            lacking -= has;
        }
    }
    if (need->claim)
        scavenged_limits_find(mirror, need->claim, runs);
}

static void count(void *context, const struct run *run, int sign)
{
    bookings_try_run(((struct need *)context)->mirror, run, sign);
}

static bool is_spoilt(const struct need *need, size_t node)
{
    return need->watcher && need->mirror->scavengers->on_node[node].count &&
           spoils_filter(need->mirror, need->watcher, node);
}

static bool spoils_a_node(const struct need *need, const struct run *run)
{
    if (need->watcher)
        bitmap_each(node, &need->crowded)
            if (run_list_has(&need->mirror->scavengers->on_node[node], run) &&
                is_spoilt(need, node))
                return true;
    return false;
}

static bool may_stay(void *context, const struct run *run)
{
    const struct need *need = context;
    return !run_crowds(need->mirror, run, &need->crowded, need->time) &&
           !spoils_a_node(need, run) && !(need->weighs_sums && sums_are_short(need, run));
}

static run_list choose(struct need *need)
{
    run_list going = find_going(need), runs = {0};
    count_going(need->mirror, &going, -1);
    if (need->weighs_sums)
        add_those_in_sums(need, &runs);
    add_those_on_nodes(need, &runs);
    vec_each(run, &runs)
        count(need, *run, -1);
    spare_each(&(struct run_trial){count, .context = need}, may_stay, &runs);
    vec_each(run, &runs)
        count(need, *run, 1);
    count_going(need->mirror, &going, 1);
    vec_free(&going);
    return runs;
}

/* Pools and limits take a look at every run, so where there are many they get one only once a
 * second. */
static bool may_weigh_sums(const struct need *need)
{
    struct scavengers *scavengers = need->mirror->scavengers;
    if (!sums_are_short(need, NULL))
        return false;
    if (HASH_COUNT(need->mirror->runs) <= RUNS_UNMETERED)
        return true;
    if (scavengers->weighed_at != need->mirror->now)
        scavengers->weighed_in = need->mirror->passes;
    scavengers->weighed_at = need->mirror->now;
    return scavengers->weighed_in == need->mirror->passes;
}

/* One that is only proposed is left to the next pass. */
static bool is_due(const struct need *need, const struct run *run)
{
    return need->time - run->shape->queue->kill_delay <= need->mirror->now &&
           table_find_key(need->mirror->runs, run->key) == run;
}

/* Takes `nodes`. */
static void clear(struct need need, struct bitmap nodes, struct writer *out)
{
    need.crowded = nodes;
    bitmap_each(node, &nodes)
        bitmap_put(&nodes, node,
                   node_is_crowded(need.mirror, node, need.time) || is_spoilt(&need, node));
    need.weighs_sums = may_weigh_sums(&need);
    run_list runs = choose(&need);
    victim_list victims = {0};
    vec_each(run, &runs)
        if (is_due(&need, *run))
            add_scavenger(&victims, *run);
    stops_send(need.mirror, &victims, need.job, need.reservation, out);
    vec_free(&victims);
    vec_free(&runs);
    bitmap_free(&nodes);
}

/* For whom. */

static void clear_for_top_job(struct mirror *mirror, const struct top_job *entry,
                              struct writer *out)
{
    const struct offer *offer = &entry->offer;
    bool watches = shape_fit_cache(mirror, offer->member->shape)->reads_occupancy;
    AUTO_PROPS props whole = {0};
    struct limit_claim claim = claim_of_offer(mirror, offer, &whole);
    clear((struct need){mirror, offer->start, .claim = &claim, .watcher = watches ? offer : NULL,
                        .job = entry->key},
          cluster_hosts_of(&mirror->cluster, &offer->nodes), out);
}

static void clear_for_reservation(struct mirror *mirror, const struct reservation *reservation,
                                  struct writer *out)
{
    node_list nodes = {0};
    bitmap_each(node, &reservation->node_set)
        vec_push(&nodes, node);
    clear((struct need){mirror, MAX(reservation->span.start, mirror->now),
                        .reservation = reservation->name},
          cluster_hosts_of(&mirror->cluster, &nodes), out);
    vec_free(&nodes);
}

/* Scavengers may have taken its share of a limit while an operator kept it suspended. */
static void clear_for_resuming(struct mirror *mirror, const struct run *run, struct writer *out)
{
    struct start_limits limits = run_limits_of(mirror, run->shape);
    struct limit_claim claim = run_limits_claim(&run->identity, run_charge(run));
    struct limit_breach breach;
    run_limits_count(mirror, &run->identity, run->shape, claim.resources, -1);
    if (!scavenged_limits_admit(mirror, &claim, &breach) &&
        start_limits_admit(&limits, LIMIT_RUN, &claim, NULL, &breach) &&
        start_limits_admit(&limits, LIMIT_POOL, &claim, NULL, &breach))
        clear((struct need){mirror, AT_PRESENT, .claim = &claim, .job = run->key},
              bitmap_empty(mirror->cluster.nodes.count), out);
    run_limits_count(mirror, &run->identity, run->shape, claim.resources, 1);
}

/* A run that awaits its victims has named them, and a hook may yet refuse it. */
static void clear_present(struct mirror *mirror, struct writer *out)
{
    const struct scavengers *scavengers = mirror->scavengers;
    const struct change_list *changes = &scavengers->all->changes;
    struct bitmap nodes = bitmap_empty(mirror->cluster.nodes.count);
    change_each(change, changes, scavengers->cleared) {
        size_t node = change_node(changes, change);
        bitmap_put(&nodes, node, !scavengers->preempting[node]);
    }
    clear((struct need){mirror, .time = AT_PRESENT}, nodes, out);
}

/* The first time after `after` at which a scavenger may be due its TERM, or END_OF_TIME. */
static int64_t next_term(const struct mirror *mirror, int64_t start, int64_t after)
{
    int64_t first = END_OF_TIME;
    vec_each(queue, &mirror->scavengers->queues)
        if ((*queue)->runs && start < INDEFINITE && start - (*queue)->kill_delay > after)
            first = MIN(first, start - (*queue)->kill_delay);
    return first;
}

static bool is_near(const struct mirror *mirror, const struct booking *booking)
{
    return booking->laid && next_term(mirror, booking->span.start, INT64_MIN) <= mirror->now;
}

/* Nothing starts in its slot while its own scavenger runs, which may be in that very place. */
static bool is_standby(const struct mirror *mirror, const struct top_job *entry)
{
    const struct candidate *job = candidate_find(mirror->candidates, entry->key);
    return job && (job->standby || job->proposed == job->count);
}

void clear_scavengers(struct mirror *mirror, struct writer *out)
{
    struct scavengers *scavengers = mirror->scavengers;
    if (!scavengers || !scavengers->running.count)
        return;
    clear_present(mirror, out);
    for (size_t i = 0; mirror->limited && i < scavengers->resuming.count; i++)
        clear_for_resuming(mirror, scavengers->resuming.items[i], out);
    table_each(reservation, mirror->reservations)
        if (is_near(mirror, &reservation->booking) && !reservation_is_open(mirror, reservation))
            clear_for_reservation(mirror, reservation, out);
    vec_each(entry, &mirror->top_jobs.entries)
        if (is_near(mirror, &(*entry)->booking) && !is_standby(mirror, *entry))
            clear_for_top_job(mirror, *entry, out);
    scavengers->cleared = scavengers->all->changes.stamp;
}

int64_t next_clearing(const struct mirror *mirror)
{
    int64_t first = END_OF_TIME;
    if (!mirror->scavengers || !mirror->scavengers->running.count)
        return 0;
    if (mirror->scavengers->weighed_at == mirror->now)
        return mirror->now + 1;
    vec_each(booking, &mirror->calendar->bookings)
        first = MIN(first, next_term(mirror, (*booking)->span.start, mirror->now));
    return first == END_OF_TIME ? 0 : first;
}
