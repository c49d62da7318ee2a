#include "tests/simulation/recount.h"

#include <inttypes.h>

#include "common/base/table.h"
#include "server/admit/admission.h"
#include "server/jobs/accrual.h"
#include "server/jobs/job_lifecycle.h"
#include "server/limits/limits.h"
#include "server/model/job_index.h"
#include "server/model/preemption.h"
#include "server/model/queue_books.h"
#include "server/model/reservation.h"
#include "server/store/journal.h"
#include "tests/simulation/overrides.h"
#include "tests/simulation/world.h"

struct node_use {
    int64_t ncpus, mem, chunks, exclusive_chunks, maintained_chunks, slots;
};

/* What the runs come to, and those among them that qrun did not start. */
struct node_sums {
    struct node_use all, unforced; /* the second lacks those that are preempting */
    struct node_use kept;          /* for those */
    struct node_use eventual;      /* unforced, once the victims have made way for them */
};

static void require_equal(const char *where, const char *what, int64_t booked, int64_t counted)
{
    require(booked == counted, "the books of %s have %" PRId64 " %s, and a recount %" PRId64, where,
            booked, what, counted);
}

static void add_chunk(struct node_use *use, const struct run *run, const struct site *site,
                      const struct chunk *chunk)
{
    use->slots++;
    use->maintained_chunks += run->maintenance;
    if (site->vacated)
        return;
    use->mem += chunk_amount(chunk, "mem");
    if (run->state == RUN_SUSPENDED)
        return;
    const char *place = props_get(&run->shape->resources, "place");
    use->ncpus += chunk_amount(chunk, "ncpus");
    use->chunks++;
    use->exclusive_chunks += place && strstr(place, "excl");
}

static void add_run(struct server *server, struct node_sums *sums, const struct run *run)
{
    const struct site *site = run->sites.items;
    bool forced = job_was_qrun(run->job->id);
    bool stays = run->kept ? run->kept->told : run_leaving_by(run) <= PREEMPT_SUSPEND;
    struct run later = *run;
    later.state = run_is_being_suspended(run) ? RUN_SUSPENDED : run->state;
    vec_each(chunk, shape_chunks(server, run->shape)) {
        for (int64_t i = 0; i < chunk->count; i++, site++) {
            struct node_sums *own = &sums[node_number(site->vnode)];
            add_chunk(&own->all, run, site, chunk);
            if (run->state == RUN_PREEMPTING)
                add_chunk(&own->kept, run, site, chunk);
            else if (!forced)
                add_chunk(&own->unforced, run, site, chunk);
            if (!forced && stays)
                add_chunk(&own->eventual, &later, site, chunk);
        }
    }
}

static int64_t assigned(const struct server *server, const struct vnode *vnode, const char *name)
{
    size_t index = resource_find(&server->config.resources, name)->index;
    return index < vnode->assigned.count ? vnode->assigned.items[index] : 0;
}

static void compare_vnode(const struct server *server, const struct vnode *vnode,
                          const struct node_sums *sums)
{
    const char *name = vnode->object.name;
    const struct node_use *all = &sums->all, *unforced = &sums->unforced;
    require_equal(name, "ncpus", assigned(server, vnode, "ncpus"), all->ncpus);
    require_equal(name, "bytes", assigned(server, vnode, "mem"), all->mem);
    require_equal(name, "chunks", vnode->tenancy.chunks, all->chunks);
    require_equal(name, "exclusive chunks", vnode->tenancy.excl + vnode->tenancy.exclhost,
                  all->exclusive_chunks);
    require_equal(name, "chunks in maintenance", (int64_t)vnode->maintained_chunks,
                  all->maintained_chunks);
    require_equal(name, "slots", (int64_t)vnode->taken_slots, all->slots);
    require_equal(name, "ncpus in use",
                  vnode_in_use(vnode, resource_find(&server->config.resources, "ncpus")),
                  all->ncpus - sums->kept.ncpus);
    require(sums->eventual.ncpus <= NODE_CPUS && sums->eventual.mem <= NODE_MEMORY,
            "what preemption frees on node %s is given away", name);
    require(unforced->ncpus <= NODE_CPUS && unforced->mem <= NODE_MEMORY,
            "the server has overbooked node %s", name);
    require(!unforced->exclusive_chunks || unforced->exclusive_chunks == unforced->chunks,
            "a job with place=excl shares node %s", name);
    require(!unforced->exclusive_chunks || unforced->ncpus == NODE_CPUS || any_job_was_qrun(),
            "a job with place=excl lacks some cpus of node %s", name);
}

static void recount_nodes(struct server *server)
{
    struct node_sums sums[NODE_COUNT] = {0};
    for (const struct run *run = server->active_runs; run; run = run->next)
        add_run(server, sums, run);
    each_object(vnode, server, KIND_NODE)
        compare_vnode(server, (const struct vnode *)vnode, &sums[node_number(vnode->name)]);
}

static void recount_queue(const struct server *server, const struct queue *queue)
{
    int64_t ncpus = 0, subjobs = 0;
    for (const struct run *run = server->active_runs; run; run = run->next) {
        if (run->shape->queue != queue->object.name || run->state == RUN_PREEMPTING)
            continue;
        subjobs += run->job->array != NULL;
        if (run->state != RUN_SUSPENDED)
            ncpus += value_amount(TYPE_LONG, props_get(&run->shape->resources, "ncpus"));
    }
    require_equal(queue->object.name, "subjobs", queue->active_subjobs, subjobs);
    require_equal(queue->object.name, "ncpus",
                  queue_assigned(queue, resource_find(&server->config.resources, "ncpus")), ncpus);
}

/* Limits. A `reading` is one limit, with what the server believes to be used of it. */

static bool is_about(const struct limit_breach *reading, const struct job *job)
{
    const char *project = props_get(&job->attributes, "project");
    return reading->scope != LIMIT_PROJECT || text_equal(project, reading->name);
}

static bool is_in(const struct server *server, const struct limit_breach *reading,
                  const struct shape *shape)
{
    const struct reservation *reservation = NULL;
    HASH_FIND_STR(server->reservations, shape->queue, reservation);
    return !reading->queue || reading->queue == shape->queue ||
           (reservation && reading->queue == reservation->home);
}

static int64_t amount_of(const struct limit_breach *reading, const struct shape *shape)
{
    return reading->resource
               ? value_amount(reading->type, props_get(&shape->resources, reading->resource))
               : 1;
}

static void require_used(const struct limit_breach *reading, int64_t counted)
{
    require_equal(reading->queue ? reading->queue : "the server",
                  reading->resource ? reading->resource : "jobs", reading->used, counted);
}

static void recount_running(const struct server *server, const struct limit_breach *reading)
{
    int64_t all = 0, unforced = 0;
    for (const struct run *run = server->active_runs; run; run = run->next) {
        if (run->state == RUN_SUSPENDED || !is_about(reading, run->job) ||
            !is_in(server, reading, run->shape))
            continue;
        all += amount_of(reading, run->shape);
        unforced += job_was_qrun(run->job->id) || run->state == RUN_PREEMPTING
                        ? 0
                        : amount_of(reading, run->shape);
    }
    require_used(reading, all);
    require(unforced <= reading->limit || reading->kind == LIMIT_SOFT,
            "%" PRId64 " %s run under a limit of %" PRId64, unforced,
            reading->resource ? reading->resource : "jobs", reading->limit);
}

static int64_t units_of(const struct job *job, enum limit_kind kind)
{
    int64_t units = job->array ? rangeset_size(&job->array->remaining) : !job->runs;
    table_each(run, job->runs)
        units += run->state == RUN_WAITING || run->state == RUN_PREEMPTING ||
                 (kind == LIMIT_QUEUED && run->state != RUN_ENDED);
    return units;
}

/* One that waits for whole nodes counts as at least one node. */
static int64_t queued_amount(const struct limit_breach *reading, const struct shape *shape)
{
    const char *place = props_get(&shape->resources, "place");
    int64_t amount = amount_of(reading, shape);
    int64_t node = text_equal(reading->resource, "mem") ? NODE_MEMORY : NODE_CPUS;
    return reading->resource && place && strstr(place, "excl") && amount < node ? node : amount;
}

/* A set counts as the largest of its members. */
static void recount_queued(const struct server *server, const struct limit_breach *reading)
{
    int64_t all = 0;
    for (int64_t id = 1; id < server->journal->counters.next_job; id++) {
        const struct job *job = job_find(server, id);
        int64_t most = 0;
        if (!job || job->state == JOB_FINISHED || !is_about(reading, job))
            continue;
        vec_each(member, &job->members)
            if (member->state == MEMBER_IN_PLAY && is_in(server, reading, member->shape) &&
                queued_amount(reading, member->shape) > most)
                most = queued_amount(reading, member->shape);
        all += most * units_of(job, reading->kind);
    }
    require_used(reading, all);
}

static void recount_level(const struct server *server, const char *level)
{
    static props some;
    if (!some.count) {
        props_set(&some, "ncpus", "1");
        props_set(&some, "mem", "1kb");
    }
    struct limit_claim claim = {"root", "root", any_project(), &some, false};
    for (enum limit_kind kind = 0; kind <= LIMIT_POOL; kind++) {
        const struct limiter *limiter = limiters_of(server, level)->of[kind];
        limit_breaches readings = limiter ? limiter_list(limiter, &claim) : (limit_breaches){0};
        vec_each(reading, &readings)
            (kind <= LIMIT_THRESHOLD ? recount_queued : recount_running)(server, reading);
        vec_free(&readings);
    }
}

/* Indexes. Once no work is left, a plain scan must find nothing that they have missed. */

static void check_requeued(const struct server *server, const struct job *job)
{
    int64_t room = job_room(job), ready = 0, offered = 0;
    table_each(run, job->runs) {
        bool is_ready = false;
        vec_each(member, &job->members)
            is_ready |=
                room && run->state == RUN_WAITING && member_is_ready(server, job, run, member);
        require(is_ready || !run->offered, "a subjob of %" PRId64 " is offered for nothing",
                job->id);
        ready += is_ready;
        offered += run->offered;
    }
    require(offered == ready || offered >= room, "a subjob of %" PRId64 " is not offered", job->id);
}

/* A clock is held by just its jobs, and once it has been reviewed, it goes if they accrue. */
static void check_clocks(struct server *server)
{
    const struct wait_clocks *clocks = &server->accruals->clocks;
    int64_t holders = 0;
    table_each(clock, clocks->by_id)
        holders += (int64_t)clock->holders;
    each_job(job, server) {
        if (!job->accrual || job->accrual->clock < WAIT_SHARED)
            continue;
        holders--;
        bool accrues = accrual_is_growing(clocks, job->accrual);
        require(clocks->doubted ||
                    accrues == !wait_clocks_state(clocks, job->accrual->clock).stopped,
                "the clock of job %" PRId64 " is wrong", job->id);
    }
    require(!holders, "clocks have %" PRId64 " holders too many", holders);
}

static void check_indexes(struct server *server)
{
    check_clocks(server);
    each_job(job, server) {
        require(!job_is_waiting(job) || job->state == JOB_WAITING ||
                    job->ending != ENDING_NATURAL || !job_route(server, job, NULL),
                "job %" PRId64 " is left in its routing queue", job->id);
        /* Or a clock that was set back may have changed what is ready. */
        if (job->array && !job->finished && server->scheduler && !job->lifecycle.wake_ms)
            check_requeued(server, job);
    }
}

static void recount_resuming(const struct server *server)
{
    int64_t count = 0;
    for (const struct run *run = server->active_runs; run; run = run->next)
        count += run_waits_to_resume(run);
    require_equal("the server", "runs to resume", (int64_t)server->preemptions->resuming, count);
}

void recount(struct server *server)
{
    if (!slices_are_pending(server))
        check_indexes(server);
    recount_nodes(server);
    recount_resuming(server);
    recount_level(server, WHOLE_SERVER);
    each_object(queue, server, KIND_QUEUE) {
        recount_queue(server, (const struct queue *)queue);
        recount_level(server, queue->name);
    }
}
