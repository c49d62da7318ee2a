#include "server/admit/backlog.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/heap.h"
#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/limits/limits.h"
#include "server/limits/whole_nodes.h"
#include "server/model/reservation.h"

struct lane {
    VEC(struct job *) jobs; /* a heap by id */
    struct blockage blockage;
    UT_hash_handle hh;
};

/* One limit on one user, group or project, or on everyone. */
struct gate {
    struct limit_breach limit; /* its texts are interned */
    struct stop *root;         /* of a treap, by the ids of the lanes' first jobs */
    UT_hash_handle hh;
    char name[];
};

/* The treap */

static uint64_t weight(const struct stop *stop)
{
    uint64_t mixed = (uint64_t)stop->first->id * UINT64_C(0x9e3779b97f4a7c15);
    return (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
}

static struct stop *summed(struct stop *stop)
{
    stop->least_wanted = stop->wanted;
    if (stop->before)
        stop->least_wanted = MIN(stop->least_wanted, stop->before->least_wanted);
    if (stop->after)
        stop->least_wanted = MIN(stop->least_wanted, stop->after->least_wanted);
    return stop;
}

static struct stop *join(struct stop *early, struct stop *late)
{
    if (!early || !late)
        return early ? early : late;
    if (weight(early) > weight(late)) {
        early->after = join(early->after, late);
        return summed(early);
    }
    late->before = join(early, late->before);
    return summed(late);
}

/* Into those before `id` and those after it. One that has it is left out. */
static void split(struct stop *root, int64_t id, struct stop **early, struct stop **late)
{
    if (!root || root->first->id == id) {
        *early = root ? root->before : NULL;
        *late = root ? root->after : NULL;
    } else if (root->first->id < id) {
        split(root->after, id, &root->after, late);
        *early = summed(root);
    } else {
        split(root->before, id, early, &root->before);
        *late = summed(root);
    }
}

static struct job *first_within(const struct stop *stop, int64_t room)
{
    while (stop && stop->least_wanted <= room) {
        if (stop->before && stop->before->least_wanted <= room)
            stop = stop->before;
        else if (stop->wanted <= room)
            return stop->first;
        else
            stop = stop->after;
    }
    return NULL;
}

/* Gates */

static int64_t room_at(const struct server *server, const struct gate *gate)
{
    const struct limit_breach *limit = &gate->limit;
    const struct limiters *limiters =
        limiters_of(server, limit->queue ? limit->queue : WHOLE_SERVER);
    return limiter_room(limiters ? limiters->of[limit->kind] : NULL, limit);
}

static void describe(struct buf *out, const struct limit_breach *limit)
{
    buf_printf(out, "%d %s %d %s %s\n", limit->kind, limit->queue ? limit->queue : "", limit->scope,
               limit->resource ? limit->resource : "", limit->name);
}

static struct gate *gate_for(struct backlog *backlog, const struct limit_breach *limit)
{
    AUTO_BUF struct buf key = {0};
    describe(&key, limit);
    struct gate *gate = table_open(backlog->gates, buf_text(&key));
    if (!gate->limit.name) {
        gate->limit = *limit;
        gate->limit.queue = intern(limit->queue);
        gate->limit.name = intern(limit->name);
        gate->limit.resource = intern(limit->resource);
    }
    return gate;
}

static void gate_free(struct gate *gate)
{
    intern_release_all(gate->limit.queue, gate->limit.name, gate->limit.resource);
    free(gate);
}

/* Blockages */

/* All that the limits on what is queued can see of a member. */
static void add_to_key(struct server *server, struct buf *key, const struct job *job,
                       struct shape *shape)
{
    const char *levels[] = {WHOLE_SERVER, queue_home(server, shape->queue)};
    struct limit_claim claim = limits_claim(job, whole_nodes_least(server, shape));
    buf_printf(key, "%s\n", shape->queue);
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        const struct limiters *limiters = limiters_of(server, levels[i]);
        for (enum limit_kind kind = 0; limiters && kind <= LIMIT_THRESHOLD; kind++) {
            limit_breaches limits = limiter_list(limiters->of[kind], &claim);
            vec_each(limit, &limits) {
                describe(key, limit);
                buf_printf(key, "%" PRId64 "\n", limit->wanted);
            }
            vec_free(&limits);
        }
    }
}

void blockage_add(struct server *server, struct blockage *blockage, const struct job *job,
                  struct shape *shape, const struct limit_breach *breach)
{
    add_to_key(server, &blockage->key, job, shape);
    if (breach->resource && shape_is_exclusive(shape) && !server->backlog->reckoned_in)
        server->backlog->reckoned_in = server->config.cluster_edition;
    /* The breach leaves out what the job itself uses of the limit, and the room does not. */
    struct gate *gate = gate_for(server->backlog, breach);
    __int128_t wanted =
        (__int128_t)room_at(server, gate) + breach->used + breach->wanted - breach->limit;
    if (breach->wanted > breach->limit)
        return;
    struct stop stop = {.gate = gate, .wanted = (int64_t)MIN(wanted, INT64_MAX)};
    vec_each(other, &blockage->stops) {
        if (other->gate == gate) {
            other->wanted = MIN(other->wanted, stop.wanted);
            return;
        }
    }
    vec_push(&blockage->stops, stop);
}

void blockage_free(struct blockage *blockage)
{
    buf_free(&blockage->key);
    vec_free(&blockage->stops);
}

/* Lanes */

static bool is_earlier(const void *a, const void *b)
{
    return (*(struct job *const *)a)->id < (*(struct job *const *)b)->id;
}

static void note_seat(void *job, size_t seat)
{
    (*(struct job **)job)->backlog.seat = (uint32_t)seat;
}

static const struct heap_order by_id = {is_earlier, note_seat};

static void leave_gates(struct lane *lane)
{
    struct stop *early = NULL, *late = NULL;
    vec_each(stop, &lane->blockage.stops) {
        split(stop->gate->root, stop->first->id, &early, &late);
        stop->gate->root = join(early, late);
    }
}

static void enter_gates(struct lane *lane)
{
    struct stop *early = NULL, *late = NULL;
    vec_each(stop, &lane->blockage.stops) {
        stop->first = lane->jobs.items[0];
        stop->before = stop->after = NULL;
        split(stop->gate->root, stop->first->id, &early, &late);
        stop->gate->root = join(join(early, summed(stop)), late);
    }
}

static void lane_free(struct lane *lane)
{
    vec_free(&lane->jobs);
    blockage_free(&lane->blockage);
    free(lane);
}

void backlog_remove(struct backlog *backlog, struct job *job)
{
    struct lane *lane = job->backlog.lane;
    size_t seat = job->backlog.seat;
    if (!lane)
        return;
    job->backlog.lane = NULL;
    leave_gates(lane);
    heap_remove(&lane->jobs, &by_id, seat);
    if (lane->jobs.count) {
        enter_gates(lane);
        return;
    }
    HASH_DEL(backlog->lanes, lane);
    lane_free(lane);
}

void backlog_put(struct server *server, struct job *job, struct blockage *blockage)
{
    struct backlog *backlog = server->backlog;
    struct buf *key = &blockage->key;
    buf_printf(key, "%" PRId64 " %u %u\n", job->array ? rangeset_size(&job->array->remaining) : -1,
               job->waiting_runs, job->active_runs);
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY)
            add_to_key(server, key, job, member->shape);
    backlog_remove(backlog, job);
    struct lane *lane = table_find(backlog->lanes, key->data);
    if (!lane) {
        lane = NEW(struct lane);
        lane->blockage.key = *key;
        *key = (struct buf){0};
        HASH_ADD_KEYPTR(hh, backlog->lanes, lane->blockage.key.data, lane->blockage.key.size, lane);
    }
    /* What has just stopped this job would stop the others. */
    leave_gates(lane);
    vec_free(&lane->blockage.stops);
    lane->blockage.stops = blockage->stops;
    buf_free(key);
    *blockage = (struct blockage){0};
    job->backlog.lane = lane;
    heap_push(&lane->jobs, &by_id, job);
    enter_gates(lane);
}

/* There are as many as there are limits in use, however many jobs wait. */
static void look_at_gates(struct backlog *backlog)
{
    struct gate *gate = NULL, *next = NULL;
    backlog->changed = false;
    HASH_ITER(hh, backlog->gates, gate, next) {
        if (gate->root) {
            vec_push(&backlog->open, gate);
        } else {
            HASH_DEL(backlog->gates, gate);
            gate_free(gate);
        }
    }
}

static struct job *first_at_open_gates(struct server *server)
{
    struct backlog *backlog = server->backlog;
    struct job *first = NULL;
    size_t kept = 0;
    slice_spend(server, (int64_t)backlog->open.count / 4);
    vec_each(gate, &backlog->open) {
        struct job *job = first_within((*gate)->root, room_at(server, *gate));
        if (job)
            backlog->open.items[kept++] = *gate;
        if (job && (!first || job->id < first->id))
            first = job;
    }
    backlog->open.count = kept;
    return first;
}

struct job *backlog_next(struct server *server)
{
    struct job *job = first_at_open_gates(server);
    if (job || !server->backlog->changed)
        return job;
    look_at_gates(server->backlog);
    return first_at_open_gates(server);
}

void backlog_free(struct backlog *backlog)
{
    table_clear(backlog->lanes, lane_free);
    table_clear(backlog->gates, gate_free);
    vec_free(&backlog->open);
    sieve_free(&backlog->review.sieve);
}
