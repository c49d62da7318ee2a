#include "sched/state/jobs.h"

#include <strings.h>
#include <utlist.h>

#include "common/base/intern.h"
#include "common/base/table.h"

struct queue *queue_hold(struct catalog *catalog, const char *name)
{
    struct queue *queue = table_find(catalog->queues, name);
    if (!queue) {
        queue = NEW(struct queue);
        queue->name = xstrdup(name);
        HASH_ADD_STR(catalog->queues, name, queue);
    }
    queue->holders++;
    return queue;
}

void queue_release(struct catalog *catalog, struct queue *queue)
{
    if (!queue || --queue->holders > 0)
        return;
    HASH_DEL(catalog->queues, queue);
    props_free(&queue->attributes);
    limiters_free(&queue->limiters);
    pools_free(&queue->pools);
    free(queue->name);
    free(queue);
}

static void drop_cache(struct catalog *catalog, struct shape *shape)
{
    struct shape_cache *cache = shape->cache;
    if (!cache)
        return;
    if (cache->prev) {
        DL_DELETE(catalog->caches, cache);
        catalog->cache_count--;
    }
    fit_cache_free(cache->fit);
    request_free(cache->request);
    vec_free(&cache->draws);
    vec_free(&cache->found_nodes);
    free(cache);
    shape->cache = NULL;
}

void catalog_list_cache(struct catalog *catalog, struct shape *shape)
{
    if (shape->cache->prev)
        return;
    DL_APPEND(catalog->caches, shape->cache);
    catalog->cache_count++;
}

void catalog_trim(struct catalog *catalog, size_t kept)
{
    while (catalog->caches && catalog->cache_count > kept)
        drop_cache(catalog, catalog->caches->shape);
}

struct shape *catalog_find_shape(const struct catalog *catalog, int64_t id)
{
    return table_find_key(catalog->shapes, id);
}

struct shape *shape_retain(struct shape *shape)
{
    shape->holders++;
    return shape;
}

/* `name` may be NULL. */
static void set_queue(struct catalog *catalog, struct shape *shape, const char *name)
{
    struct queue *old = shape->queue;
    if (old)
        DL_DELETE2(old->shapes, shape, prev_in_queue, next_in_queue);
    shape->queue = name ? queue_hold(catalog, name) : NULL;
    if (name)
        DL_APPEND2(shape->queue->shapes, shape, prev_in_queue, next_in_queue);
    queue_release(catalog, old);
}

void catalog_release_shape(struct catalog *catalog, struct shape *shape)
{
    if (--shape->holders > 0)
        return;
    if (shape->avoid)
        HASH_DEL(catalog->copies, shape);
    drop_cache(catalog, shape);
    set_queue(catalog, shape, NULL);
    props_free(&shape->resources);
    intern_release_all(shape->avoid, shape->select, shape->reason);
    outline_free(&shape->outline, &catalog->families);
    free(shape);
}

static int64_t duration_of(const struct shape *shape, const char *name)
{
    const char *text = props_get(&shape->resources, name);
    int64_t seconds = text ? value_amount(TYPE_DURATION, text) : INDEFINITE;
    return seconds > 0 ? seconds : 1;
}

static void read_walltimes(struct shape *shape)
{
    shape->shortest = shape->longest = duration_of(shape, "walltime");
    shape->shrinks = shape->longest == INDEFINITE && props_get(&shape->resources, "min_walltime");
    if (shape->shrinks) {
        shape->shortest = duration_of(shape, "min_walltime");
        shape->longest = duration_of(shape, "max_walltime");
    }
    int64_t soft = duration_of(shape, "soft_walltime");
    shape->soft = !shape->shrinks && soft < shape->longest;
    if (shape->soft)
        shape->shortest = shape->longest = soft;
}

int64_t shape_walltime(const struct shape *shape)
{
    return shape->soft ? duration_of(shape, "walltime") : shape->longest;
}

int64_t shape_overrun(const struct shape *shape)
{
    return shape_walltime(shape) - shape->longest;
}

static void give_back_spare(props *map)
{
    map->capacity = map->count;
    if (map->count)
        map->items = xrealloc(map->items, map->count * sizeof *map->items);
}

bool shape_put(struct catalog *catalog, struct shape_change change)
{
    int64_t id = change.shape;
    struct shape *shape = catalog_find_shape(catalog, id);
    if (!shape) {
        shape = shape_retain(NEW(struct shape));
        shape->id = id;
        HASH_ADD(hh, catalog->shapes, id, sizeof id, shape);
    }
    const struct queue *old_queue = shape->queue;
    bool changed = old_queue && (!text_equal(old_queue->name, change.queue) ||
                                 !text_equal(shape->select, change.select));
    AUTO_PROPS props old_resources = shape->resources;
    shape->resources = as_props(change.resources);
    give_back_spare(&shape->resources);
    intern_assign(&shape->select, change.select);
    set_queue(catalog, shape, change.queue);
    read_walltimes(shape);
    return changed || (old_queue && !props_equal(&old_resources, &shape->resources));
}

/* Holds the shape, or with `avoid`, which names nodes, a copy that may not use those. */
static struct shape *shape_retain_avoiding(struct catalog *catalog, struct shape *shape,
                                           const char *avoid)
{
    if (!avoid)
        return shape_retain(shape);
    struct shape key = {.id = shape->id, .avoid = intern(avoid)}, *copy = NULL;
    size_t key_size = sizeof key.id + sizeof key.avoid;
    /* NOLINTNEXTLINE(clang-analyzer-core.*): as above */
    HASH_FIND(hh, catalog->copies, &key.id, key_size, copy);
    if (copy) {
        intern_release(key.avoid);
        return shape_retain(copy);
    }
    copy = NEW(struct shape);
    *copy = key;
    copy->select = intern_again(shape->select);
    set_queue(catalog, copy, shape->queue->name);
    copy->resources = props_copy(&shape->resources);
    read_walltimes(copy);
    HASH_ADD(hh, catalog->copies, id, key_size, copy);
    return shape_retain(copy);
}

void shape_withdraw(struct catalog *catalog, int64_t id)
{
    struct shape *shape = catalog_find_shape(catalog, id);
    if (!shape)
        return;
    HASH_DEL(catalog->shapes, shape);
    catalog_release_shape(catalog, shape);
}

const char *shape_preempt_targets(const struct shape *shape)
{
    return props_get(&shape->resources, "preempt_targets");
}

bool shape_may_preempt(const struct shape *shape)
{
    if (!shape->queue->best_rank || shape->reservation)
        return false;
    const char *targets = shape_preempt_targets(shape);
    return !targets || strcasecmp(targets, "NONE") != 0;
}

void put_nodes(struct writer *out, const char *key, const struct cluster *cluster,
               const node_list *nodes)
{
    put_list(out, key);
    vec_each(node, nodes)
        put_str(out, NULL, cluster->nodes.items[*node]->name);
    put_end(out);
}

enum pick pick_read(const char *text)
{
    if (!text)
        return PICK_DEFAULT;
    if (text_equal(text, "least_delay"))
        return PICK_LEAST_DELAY;
    return text_equal(text, "earliest_finish") ? PICK_EARLIEST_FINISH : PICK_ORDER;
}

static struct job_owner identity_hold(struct job_owner names)
{
    return (struct job_owner){intern(names.owner ? names.owner : ""),
                              intern(names.group ? names.group : ""),
                              intern(names.project ? names.project : ""), intern(names.account)};
}

static void identity_free(const struct job_owner *identity)
{
    intern_release_all(identity->owner, identity->group, identity->project, identity->account);
}

struct candidate *candidate_read(struct catalog *catalog, const wire_value *message)
{
    struct waiting_job job = READ(waiting_job, message);
    wire_list members = as_list(job.members);
    size_t tail = members.size * sizeof(struct member) + job.clock.given * sizeof(struct accrual);
    struct candidate *candidate = xcalloc(1, sizeof *candidate + tail);
    candidate->key = job.key;
    candidate->identity = identity_hold(job.identity);
    candidate->revision = job.revision;
    candidate->rank = candidate->place = candidate->standing = job.rank;
    candidate->priority = job.priority;
    candidate->count = job.count;
    candidate->most = job.most.given ? job.most.value : -1;
    candidate->pick = pick_read(job.pick);
    candidate->front = job.front;
    candidate->slotless = job.slotless;
    candidate->keeps_slot = job.keeps_slot;
    candidate->standby = job.standby;
    candidate->preempted = job.preempted;
    candidate->preempted_by = job.preempted_by;
    struct turn turn = {
        .job = candidate->key.job,
        /* A subjob that was requeued goes before the rest of its array. */
        .subjob = candidate->key.index < 0 ? INT32_MAX : (int32_t)candidate->key.index,
    };
    wire_each(entry, members) {
        struct waiting_member member = READ(waiting_member, entry);
        struct shape *shape = catalog_find_shape(catalog, member.shape);
        if (!shape)
            continue;
        turn.position = (uint16_t)candidate->member_count;
        candidate->members[candidate->member_count++] = (struct member){
            .item.turn = turn,
            .candidate = candidate,
            .shape = shape_retain_avoiding(catalog, shape, job.avoid),
            .number = member.member,
            .since = member.since,
            .from = member.from,
            .least_rank = member.rank,
        };
    }
    candidate->accrues = job.clock.given;
    if (candidate->accrues)
        *candidate_accrual(candidate) = (struct accrual){job.clock.value, job.accrued, job.reading};
    return candidate;
}

struct candidate *candidate_find(struct candidate *table, struct job_key key)
{
    return table_find_key(table, key);
}

void candidate_free(struct catalog *catalog, struct candidate *candidate)
{
    if (candidate->loans-- > 0)
        return;
    member_each(member, candidate) {
        catalog_release_shape(catalog, member->shape);
        level_release(&catalog->levels, member->item.turn.level);
    }
    identity_free(&candidate->identity);
    free(candidate);
}

void offer_assign(struct offer *offer, const struct offer *other)
{
    offer->member = other->member;
    offer->start = other->start;
    offer->duration = other->duration;
    node_list_assign(&offer->nodes, &other->nodes);
}

static struct run *run_create(struct job_key key, struct shape *shape, size_t chunk_count)
{
    struct run *run = xcalloc(1, sizeof *run + chunk_count * sizeof(const char *));
    run->key = key;
    run->shape = shape_retain(shape);
    return run;
}

struct run *run_read(struct catalog *catalog, const wire_value *message)
{
    struct run_change change = READ(run_change, message);
    struct shape *shape = catalog_find_shape(catalog, change.shape);
    if (!shape)
        return NULL;
    wire_list nodes = as_list(change.nodes);
    struct run *run = run_create(change.key, shape, nodes.size);
    run->identity = identity_hold(change.identity);
    run->started = change.started;
    run->paused = change.paused;
    run->cput = change.cput;
    run->preempted = change.preempted;
    run->released = intern(change.released);
    run->stopping = (enum preempt_method)change.stopping;
    run->suspended = change.suspended;
    run->resuming = change.resuming;
    run->preempting = change.preempting;
    run->rerunnable = change.rerunnable;
    run->fixed = change.fixed;
    wire_each(node, nodes) {
        run->nodes[run->chunk_count++] = intern(as_str(node));
        /* It is ending. Or else the nodes that it leaves first would be lent out as a gap. */
        if (!*as_str(node))
            run->duration = 1;
    }
    if (shape->soft && !run->duration && !run->suspended)
        run->expected_end = run->started + run->paused + shape->longest;
    return run;
}

struct run *run_of_member(const struct member *member, const struct cluster *cluster,
                          const node_list *nodes, int64_t now, int64_t duration)
{
    struct run *run = run_create(member->candidate->key, member->shape, nodes->count);
    run->identity = identity_hold(member->candidate->identity);
    run->started = now;
    run->duration = member->shape->soft ? 0 : duration;
    run->expected_end = member->shape->soft ? now + duration : 0;
    vec_each(node, nodes)
        run->nodes[run->chunk_count++] = intern(cluster->nodes.items[*node]->name);
    return run;
}

int64_t run_walltime_end(const struct run *run)
{
    return run->started +
           (run->duration ? run->duration : run->paused + shape_walltime(run->shape));
}

int64_t run_expected_end(const struct run *run)
{
    return run->expected_end ? run->expected_end : run_walltime_end(run);
}

void catalog_free_run(struct catalog *catalog, struct run *run)
{
    if (run->loans-- > 0)
        return;
    for (size_t i = 0; i < run->chunk_count; i++)
        intern_release(run->nodes[i]);
    intern_release(run->released);
    catalog_release_shape(catalog, run->shape);
    identity_free(&run->identity);
    props_free(&run->charge);
    free(run);
}
