#include "sched/state/scavengers.h"

#include <sys/param.h>

#include "common/base/table.h"

enum {
    LEAST_RUN = 3 /* seconds from a scavenger's start to a TERM that can be foreseen */
};

struct scavengers *scavengers_create(struct mirror *mirror)
{
    struct scavengers *scavengers = NEW(struct scavengers);
    size_t rows = mirror->cluster.nodes.count;
    table_each(queue, mirror->catalog.queues)
        if (queue->preemptible)
            vec_push(&scavengers->queues, queue);
    if (!scavengers->queues.count) {
        free(scavengers);
        return NULL;
    }
    scavengers->all = occupancy_create(&mirror->cluster);
    scavengers->staying = occupancy_create(&mirror->cluster);
    scavengers->drawn = xcalloc(mirror->pools.count, sizeof *scavengers->drawn);
    scavengers->on_node = xcalloc(rows, sizeof *scavengers->on_node);
    scavengers->preempting = xcalloc(rows, sizeof *scavengers->preempting);
    return scavengers;
}

void scavengers_free(struct scavengers *scavengers)
{
    if (!scavengers)
        return;
    for (size_t row = 0; row < scavengers->all->usable.size; row++)
        vec_free(&scavengers->on_node[row]);
    vec_free(&scavengers->queues);
    vec_free(&scavengers->running);
    vec_free(&scavengers->stopping);
    vec_free(&scavengers->resuming);
    occupancy_free(scavengers->all);
    occupancy_free(scavengers->staying);
    limiters_free(&scavengers->limiters);
    free(scavengers->drawn);
    free(scavengers->on_node);
    free(scavengers->preempting);
    free(scavengers);
}

/* Lists. */

/* Subjobs that are only proposed have the same key. */
static bool started_before(const struct run *a, const struct run *b)
{
    if (a->started != b->started)
        return a->started < b->started;
    if (a->key.job != b->key.job)
        return a->key.job < b->key.job;
    return a->key.index != b->key.index ? a->key.index < b->key.index : (uintptr_t)a < (uintptr_t)b;
}

/* Does nothing if that is so already. */
static void put_in_list(run_list *runs, const struct run *run, bool listed)
{
    size_t at = 0;
    for (size_t end = runs->count; at < end;) {
        size_t middle = (at + end) / 2;
        if (started_before(runs->items[middle], run))
            at = middle + 1;
        else
            end = middle;
    }
    if (listed == (at < runs->count && runs->items[at] == run))
        return;
    if (listed)
        vec_insert(runs, at, run);
    else
        vec_remove(runs, at);
}

void scavengers_list_run(struct mirror *mirror, const struct run *run, int sign)
{
    struct scavengers *scavengers = mirror->scavengers;
    if (run->resuming && !run->stopping && !run->shape->queue->preemptible)
        put_in_list(&scavengers->resuming, run, sign > 0);
    if (!run_is_scavenger(run))
        return;
    node_list nodes = cluster_look_up(&mirror->cluster, run->nodes, run->chunk_count);
    put_in_list(run->stopping ? &scavengers->stopping : &scavengers->running, run, sign > 0);
    vec_each(node, &nodes)
        if (*node != GONE_NODE)
            put_in_list(&scavengers->on_node[*node], run, sign > 0);
    vec_free(&nodes);
}

static int by_going(const void *left, const void *right)
{
    const struct run *a = *(const struct run *const *)left, *b = *(const struct run *const *)right;
    if (!a->stopping != !b->stopping)
        return a->stopping ? -1 : 1;
    return started_before(b, a) ? -1 : a != b;
}

void scavengers_sort(run_list *runs)
{
    size_t kept = 0;
    if (runs->count)
        qsort((void *)runs->items, runs->count, sizeof(const struct run *), by_going);
    vec_each(run, runs)
        if (!kept || runs->items[kept - 1] != *run)
            runs->items[kept++] = *run;
    runs->count = kept;
}

/* Amounts. */

void scavengers_count_chunks(struct scavengers *scavengers, const struct run *run,
                             const struct stretch *chunks, int sign)
{
    const struct request *request = run->shape->cache->request;
    int64_t count = sign * (int64_t)chunks->count;
    occupancy_book(scavengers->all, request, chunks->part, chunks->node, count);
    if (run_is_scavenger(run) && !run->stopping)
        occupancy_book(scavengers->staying, request, chunks->part, chunks->node, count);
    scavengers->preempting[chunks->node] += run->preempting ? count : 0;
}

int64_t charge_on_pool(const props *charge, const struct pool *pool)
{
    return MAX(0, value_amount(pool->resource->type, props_get(charge, pool->resource->name)));
}

void scavengers_count_draws(struct mirror *mirror, const struct run *run, int sign)
{
    if (!run->shape->queue->preemptible || run->stopping)
        return;
    for (size_t i = 0; i < mirror->pools.count; i++)
        amount_book(&mirror->scavengers->drawn[i],
                    charge_on_pool(run_charge(run), mirror->pools.items[i]), sign);
}

struct span scavenger_span(const struct mirror *mirror, const struct queue *queue, int64_t walltime)
{
    return (struct span){mirror->now, mirror->now + MIN(walltime, queue->kill_delay + LEAST_RUN)};
}

bool scavenger_pools_admit(const struct mirror *mirror, const struct queue *queue,
                           const props *charge, struct limit_breach *breach)
{
    struct span span = scavenger_span(mirror, queue, INDEFINITE);
    for (size_t i = 0; i < mirror->pools.count; i++) {
        struct pool *pool = mirror->pools.items[i];
        int64_t wanted = charge_on_pool(charge, pool), drawn = mirror->scavengers->drawn[i];
        struct draw both = {pool, (uint64_t)wanted + (uint64_t)drawn};
        if (!wanted || draws_fit(&(draw_list){&both, 1, 1}, span, mirror->now, breach))
            continue;
        breach->wanted = wanted;
        amount_add_capped(&breach->used, drawn, 1);
        return false;
    }
    return true;
}
