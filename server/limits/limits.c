#include "server/limits/limits.h"

#include "common/base/intern.h"
#include "server/limits/whole_nodes.h"
#include "server/model/job_index.h"
#include "server/model/preemption.h"
#include "server/model/reservation.h"

/* What a job was counted as, so that exactly that can be taken out again. */
struct tally {
    const char *user, *group, *project;
    int64_t counts[LIMIT_THRESHOLD + 1];
    size_t shape_count;
    struct shape *shapes[];
};

const struct limiters *limiters_of(const struct server *server, const char *level)
{
    const struct object *object =
        *level ? object_find(server, KIND_QUEUE, level) : server->config.objects[KIND_SERVER];
    return object ? &object->limiters : NULL;
}

struct start_limits limits_on_starts(const struct server *server, const char *queue)
{
    const char *home = queue_home(server, queue);
    return (struct start_limits){{limiters_of(server, queue),
                                  home == queue ? NULL : limiters_of(server, home),
                                  limiters_of(server, WHOLE_SERVER)}};
}

static bool counts_as_ordinary(const struct limits *limits, const char *queue)
{
    return limits->preemptible.count && !props_get(&limits->preemptible, queue);
}

struct start_limits limits_awaited(const struct server *server, const char *queue)
{
    struct start_limits limits = limits_on_starts(server, queue);
    if (counts_as_ordinary(server->limits, queue))
        limits.levels[COUNT_OF(limits.levels) - 1] = &server->limits->ordinary;
    return limits;
}

struct limit_claim limits_claim(const struct job *job, const props *resources)
{
    return (struct limit_claim){.user = job->owner.user,
                                .group = job->owner.group,
                                .project = job_attribute(job, JOB_PROJECT),
                                .resources = resources};
}

static int64_t count_of(const struct job *job, enum limit_kind kind)
{
    int64_t waiting = job->array
                          ? rangeset_size(&job->array->remaining) + (int64_t)job->waiting_runs
                          : !job->active_runs;
    return waiting + (kind == LIMIT_QUEUED ? (int64_t)job->active_runs : 0);
}

/* Whether `value` is a larger amount of the resource than `other`, which may be NULL. */
static bool exceeds(const struct server *server, const struct prop *value, const char *other)
{
    const struct resource *resource = resource_find(&server->config.resources, value->name);
    return resource &&
           value_amount(resource->type, value->value) > value_amount(resource->type, other);
}

/* The most of each resource that a member in the level asks for. False if none is there. */
static bool find_maximum(const struct server *server, const struct tally *tally, const char *level,
                         props *most)
{
    bool found = false;
    for (size_t i = 0; i < tally->shape_count; i++) {
        if (*level && !text_equal(level, queue_home(server, tally->shapes[i]->queue)))
            continue;
        vec_each(prop, &tally->shapes[i]->resources)
            if (!found || exceeds(server, prop, props_get(most, prop->name)))
                props_set(most, prop->name, prop->value);
        found = true;
    }
    return found;
}

static void enter_in_level(struct server *server, const struct tally *tally, const char *level,
                           int sign)
{
    AUTO_PROPS props most = {0};
    struct limit_claim claim = {.user = tally->user,
                                .group = tally->group,
                                .project = tally->project,
                                .resources = &tally->shapes[0]->resources};
    const struct limiters *limiters = limiters_of(server, level);
    for (enum limit_kind kind = 0; limiters && kind <= LIMIT_THRESHOLD; kind++) {
        struct limiter *limiter = limiters->of[kind];
        if (limiter_reads_resources(limiter) && tally->shape_count > 1 &&
            find_maximum(server, tally, level, &most))
            claim.resources = &most;
        limiter_add(limiter, &claim, sign * tally->counts[kind]);
        props_free(&most);
    }
}

static void enter(struct server *server, const struct tally *tally, int sign)
{
    enter_in_level(server, tally, WHOLE_SERVER, sign);
    for (size_t i = 0; i < tally->shape_count; i++) {
        const char *level = queue_home(server, tally->shapes[i]->queue);
        size_t first = 0;
        while (queue_home(server, tally->shapes[first]->queue) != level)
            first++;
        if (first == i)
            enter_in_level(server, tally, level, sign);
    }
}

static void tally_free(struct server *server, struct job *job)
{
    struct tally *tally = job->limits.tally;
    if (!tally)
        return;
    job->limits.tally = NULL;
    for (size_t i = 0; i < tally->shape_count; i++)
        shape_release(server, tally->shapes[i]);
    intern_release_all(tally->user, tally->group, tally->project);
    free(tally);
}

/* Held. What whole nodes come to changes with the cluster, so a tally needs a shape of its own. */
static struct shape *counted_shape(struct server *server, struct shape *shape)
{
    return shape_is_exclusive(shape) ? shape_make(server, shape->queue, &shape->asked,
                                                  whole_nodes_least(server, shape), shape->select)
                                     : shape_hold(shape);
}

static struct tally *tally_create(struct server *server, const struct job *job)
{
    struct tally *tally =
        xcalloc(1, sizeof *tally + job_members_in_play(job) * sizeof(struct shape *));
    tally->user = intern_again(job->owner.user);
    tally->group = intern_again(job->owner.group);
    tally->project = intern(job_attribute(job, JOB_PROJECT));
    for (enum limit_kind kind = 0; kind <= LIMIT_THRESHOLD; kind++)
        tally->counts[kind] = count_of(job, kind);
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY)
            tally->shapes[tally->shape_count++] = counted_shape(server, member->shape);
    return tally;
}

static bool has_names_of(const struct tally *tally, const struct job *job)
{
    return tally->group == job->owner.group &&
           text_equal(tally->project, job_attribute(job, JOB_PROJECT));
}

/* Most changes to a job leave it as it was counted. */
static bool still_holds(const struct tally *tally, const struct job *job)
{
    size_t at = 0;
    for (enum limit_kind kind = 0; kind <= LIMIT_THRESHOLD; kind++)
        if (tally->counts[kind] != count_of(job, kind))
            return false;
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY &&
            (at == tally->shape_count || tally->shapes[at++] != member->shape))
            return false;
    return at == tally->shape_count && has_names_of(tally, job);
}

/* Must follow every change to a job. */
static void limits_count(struct server *server, struct job *job)
{
    const struct tally *old = job->limits.tally;
    bool counts = server->limits->counts_queued && job->state != JOB_FINISHED &&
                  job->state != JOB_NEW && job_members_in_play(job);
    if (old && counts && still_holds(old, job))
        return;
    if (old)
        enter(server, old, -1);
    tally_free(server, job);
    if (!counts)
        return;
    job->limits.tally = tally_create(server, job);
    enter(server, job->limits.tally, 1);
}

/* Counts a run in, or out. If `only` is not NULL, in that level alone. */
static void limits_book(struct server *server, const struct run *run, bool suspended,
                        const struct limiters *only, int sign)
{
    struct start_limits limits = limits_on_starts(server, run->shape->queue);
    struct limit_claim claim = limits_claim(run->job, &run->shape->resources);
    for (size_t i = 0; only && i < COUNT_OF(limits.levels); i++)
        if (limits.levels[i] != only)
            limits.levels[i] = NULL;
    if (!suspended) {
        const struct limiters *ordinary = &server->limits->ordinary;
        start_limits_add(&limits, &claim, sign);
        if ((!only || only == ordinary) && counts_as_ordinary(server->limits, run->shape->queue))
            start_limits_add(&(struct start_limits){{ordinary}}, &claim, sign);
        return;
    }
    AUTO_PROPS props kept = resources_kept(claim.resources, run_preemption(run)->released);
    claim.resources = &kept;
    for (size_t i = 0; kept.count && i < COUNT_OF(limits.levels); i++)
        if (limits.levels[i])
            limiter_add(limits.levels[i]->of[LIMIT_POOL], &claim, sign);
}

void limits_count_run(struct server *server, const struct run *run, int sign)
{
    limits_book(server, run, run->state == RUN_SUSPENDED, NULL, sign);
}

static void book_all_runs(struct server *server, const struct limiters *only)
{
    for (const struct run *run = server->active_runs; run; run = run->next)
        limits_book(server, run, run->state == RUN_SUSPENDED, only, 1);
}

void limits_free(struct server *server)
{
    if (server->limits->counts_queued)
        each_job(job, server)
            tally_free(server, job);
    props_free(&server->limits->preemptible);
    limiters_free(&server->limits->ordinary);
    *server->limits = (struct limits){0};
}

/* Reads the object's limits of the kinds from `first` on, with nothing used. */
static void read_limits(struct server *server, struct object *object, enum limit_kind first)
{
    struct limiters *limiters = &object->limiters;
    limiters_read(limiters, first, object->kind == KIND_QUEUE ? object->name : NULL,
                  &object->attributes, &server->config.resources);
    server->limits->counts_queued |= limiters->of[LIMIT_QUEUED] || limiters->of[LIMIT_THRESHOLD];
}

/* With nothing used. */
static void read_ordinary_limits(struct server *server)
{
    struct limits *limits = server->limits;
    props_free(&limits->preemptible);
    each_object(queue, server, KIND_QUEUE)
        if (queue_is_preemptible(server, queue->name))
            props_set(&limits->preemptible, queue->name, "");
    limiters_read(&limits->ordinary, LIMIT_RUN, NULL, server_settings(server),
                  &server->config.resources);
}

static bool start_limits_are_outdated(const struct limiters *limiters, const struct object *object)
{
    for (enum limit_kind kind = LIMIT_RUN; object->kind <= KIND_QUEUE && kind <= LIMIT_POOL; kind++)
        if (limits_differ(kind, &limiters->attributes, &object->attributes))
            return true;
    return false;
}

static void configure_ordinary_limits(struct server *server, const struct object *object)
{
    const struct limits *limits = server->limits;
    bool outdated = object->kind == KIND_QUEUE
                        ? queue_is_preemptible(server, object->name) !=
                              !!props_get(&limits->preemptible, object->name)
                        : object->kind == KIND_SERVER && limits->preemptible.count &&
                              start_limits_are_outdated(&limits->ordinary, object);
    if (!outdated)
        return;
    read_ordinary_limits(server);
    book_all_runs(server, &limits->ordinary);
}

void limits_rebuild(struct server *server)
{
    limits_free(server);
    read_limits(server, server->config.objects[KIND_SERVER], LIMIT_QUEUED);
    each_object(queue, server, KIND_QUEUE)
        read_limits(server, queue, LIMIT_QUEUED);
    read_ordinary_limits(server);
    book_all_runs(server, NULL);
    if (!server->limits->counts_queued)
        return;
    each_job(job, server)
        limits_count(server, job);
}

static bool is_outdated(const struct object *object, enum limit_kind kind)
{
    return (object->kind == KIND_SERVER || object->kind == KIND_QUEUE) &&
           limits_differ(kind, &object->limiters.attributes, &object->attributes);
}

/* Reads the object's limits of a kind on what is queued. False, with nothing done, if they look at
 * something that has not been counted. */
static bool revise_queued(struct server *server, struct object *object, enum limit_kind kind)
{
    struct limiter **slot = &object->limiters.of[kind];
    struct limiter *revised = limiter_create(kind, object->kind == KIND_QUEUE ? object->name : NULL,
                                             &object->attributes, &server->config.resources);
    bool counted = limiter_take_use(revised, *slot);
    limiter_free(counted ? *slot : revised);
    *slot = counted ? revised : *slot;
    return counted;
}

/* Reads the limits of an object that has changed. It looks at the jobs that wait only for a new
 * sort of limit on them. No limit names a resource while that is changed. */
static void limits_configure(struct server *server, struct object *object)
{
    bool outdated = start_limits_are_outdated(&object->limiters, object);
    for (enum limit_kind kind = 0; kind <= LIMIT_THRESHOLD; kind++) {
        if (!is_outdated(object, kind))
            continue;
        if (!revise_queued(server, object, kind)) {
            limits_rebuild(server);
            return;
        }
        outdated = true;
    }
    if (!outdated)
        return;
    read_limits(server, object, LIMIT_RUN);
    book_all_runs(server, &object->limiters);
}

/* `before` is NULL unless the job is counted already, under the same names. */
static bool limit_level_lets_in(const struct server *server, const char *level,
                                const struct job *job, const struct tally *before,
                                const props *resources, struct limit_breach *breach)
{
    AUTO_PROPS props had = {0};
    AUTO_PROPS props grown = {0};
    struct limit_claim claim = limits_claim(job, resources);
    if (before && find_maximum(server, before, level, &had)) {
        vec_each(prop, resources)
            if (exceeds(server, prop, props_get(&had, prop->name)))
                props_set(&grown, prop->name, prop->value);
        claim.resources = &grown;
        claim.resources_only = true;
    }
    const struct limiters *limiters = limiters_of(server, level);
    for (enum limit_kind kind = 0; limiters && kind <= LIMIT_THRESHOLD; kind++)
        if (!limiter_admits(limiters->of[kind], &claim, count_of(job, kind), breach))
            return false;
    return true;
}

bool limits_admit(struct server *server, const struct job *job, struct shape *shape,
                  struct limit_breach *breach)
{
    if (!server->limits->counts_queued)
        return true;
    const struct tally *tally = job->limits.tally;
    const struct tally *before = tally && has_names_of(tally, job) ? tally : NULL;
    const props *least = whole_nodes_least(server, shape);
    if (tally)
        enter(server, tally, -1);
    bool admitted =
        limit_level_lets_in(server, WHOLE_SERVER, job, before, least, breach) &&
        limit_level_lets_in(server, queue_home(server, shape->queue), job, before, least, breach);
    if (tally)
        enter(server, tally, 1);
    return admitted;
}

char *limit_against(struct server *server, const struct job *job, struct shape *shape)
{
    struct start_limits limits = limits_on_starts(server, shape->queue);
    struct limit_breach breach;
    for (size_t i = 0; i < COUNT_OF(limits.levels); i++) {
        for (enum limit_kind kind = LIMIT_RUN; limits.levels[i] && kind <= LIMIT_POOL; kind++) {
            if (kind == LIMIT_SOFT || !limits.levels[i]->of[kind])
                continue;
            struct limit_claim claim = limits_claim(job, whole_nodes_least(server, shape));
            if (!limiter_admits(limits.levels[i]->of[kind], &claim, 1, &breach) &&
                breach.wanted > breach.limit)
                return limit_breach_explain(&breach);
        }
    }
    return NULL;
}

bool limits_refuse(const struct limit_breach *breach, struct error *err)
{
    AUTO_FREE char *phrase = limit_breach_phrase(breach);
    AUTO_FREE char *numbers = limit_breach_explain(breach);
    return fail_plain(err, breach->resource ? E_RESOURCE_LIMIT : E_JOB_COUNT_LIMIT, "%s: %s",
                      phrase, numbers);
}

bool limits_have_room(const struct server *server, enum limit_kind kind, const struct job *job,
                      const struct shape *shape, struct limit_breach *breach)
{
    struct start_limits limits = limits_awaited(server, shape->queue);
    struct limit_claim claim = limits_claim(job, &shape->resources);
    return start_limits_admit(&limits, kind, &claim, NULL, breach);
}

bool limits_allow_run(const struct server *server, const struct job *job, const struct shape *shape)
{
    struct start_limits limits = limits_on_starts(server, shape->queue);
    struct limit_claim claim = limits_claim(job, &shape->resources);
    struct limit_breach breach;
    return start_limits_admit(&limits, LIMIT_RUN, &claim, NULL, &breach) &&
           start_limits_admit(&limits, LIMIT_POOL, &claim, NULL, &breach);
}

bool limits_allow_whole_nodes(struct server *server, const struct job *job, struct shape *shape,
                              struct vnode *const *vnodes)
{
    if (!takes_whole_nodes(server, shape, vnodes))
        return true;
    struct shape *charged = whole_nodes_shape(server, shape, vnodes);
    struct limit_breach breach;
    bool allowed =
        limits_allow_run(server, job, charged) &&
        charge_within_maximums(&charged->resources, &shape->resources, shape->queue,
                               &queue_find(server, shape->queue)->object.attributes,
                               server_settings(server), &server->config.resources, &breach);
    shape_release(server, charged);
    return allowed;
}

void limits_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_JOB_CHANGED:
        limits_count(server, event->job);
        break;
    case EVENT_RUN_BOOKED:
        limits_book(server, event->run, false, NULL, (int)event->number);
        break;
    case EVENT_OBJECT_CHANGED:
        configure_ordinary_limits(server, event->object);
        limits_configure(server, object_find(server, event->object->kind, event->object->name));
        break;
    default:
        break;
    }
}
