#include "server/jobs/reservation_lifecycle.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/pbs/start_limits.h"
#include "common/proto/scheduler.h"
#include "server/jobs/delete.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_lifecycle.h"
#include "server/limits/reservation_limits.h"
#include "server/limits/whole_nodes.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/model/recovery.h"
#include "server/store/fields.h"
#include "server/store/journal.h"

enum {
    DENIAL_KEPT_SECONDS = 60
};

struct reserved_job {
    int64_t id;
    UT_hash_handle hh;
};

static void look_again_at(struct server *server, struct reservation *reservation, int64_t time)
{
    int64_t *due_ms = &server->reservations_due_ms;
    reservation->due = time;
    if (!*due_ms || time * 1000 < *due_ms)
        *due_ms = time * 1000;
}

static void note_nodes(struct reservation *reservation)
{
    vec_each(name, &reservation->nodes)
        props_set(&reservation->held, *name, "");
}

static void remember(struct server *server, struct reservation *reservation)
{
    HASH_ADD_KEYPTR(hh, server->reservations, reservation->name, strlen(reservation->name),
                    reservation);
    note_nodes(reservation);
    look_again_at(server, reservation, server_now(server));
}

static void forget(struct server *server, struct reservation *reservation)
{
    HASH_DEL(server->reservations, reservation);
    slices_drop(server, &reservation->eviction);
    table_clear(reservation->jobs, free);
    intern_release(reservation->evicted_by);
    reservation_free(server, reservation);
}

void reservations_free(struct server *server)
{
    while (server->reservations)
        forget(server, server->reservations);
}

/* It holds, and is charged for, all of the nodes that it has to itself. True if that is news. */
static bool take_whole_nodes(struct server *server, struct reservation *reservation)
{
    struct shape *asked = reservation->shape;
    if (!asked || !reservation->nodes.count)
        return false;
    AUTO_FREE struct vnode **vnodes = xcalloc(reservation->nodes.count, sizeof(struct vnode *));
    for (size_t i = 0; i < reservation->nodes.count; i++)
        if (!(vnodes[i] = vnode_find(server, reservation->nodes.items[i])))
            return false;
    struct shape *whole = whole_nodes_shape(server, asked, vnodes);
    reservation->shape =
        shape_make(server, asked->queue, &asked->asked, &whole->resources, asked->select);
    bool changed = reservation->shape != asked;
    shape_release(server, whole);
    shape_release(server, asked);
    return changed;
}

static void update_queue(struct server *server, const struct reservation *reservation)
{
    struct object *queue = object_find(server, KIND_QUEUE, reservation->name);
    const struct queue *home = reservation->home ? queue_find(server, reservation->home) : NULL;
    bool started = reservation->state == RESERVATION_RUNNING &&
                   (!home || is_true(object_value(&home->object, "started")));
    if (!queue)
        return;
    reservation_bound_queue(server, reservation, &queue->attributes);
    props_set(&queue->attributes, "enabled",
              reservation_holds_nodes(reservation) ? "True" : "False");
    props_set(&queue->attributes, "started", started ? "True" : "False");
    object_changed(server, queue);
}

/* The one function that changes a reservation's state. Its queue follows. */
static void enter_state(struct server *server, struct reservation *reservation,
                        enum reservation_state state)
{
    reservation->state = state;
    journal_key(server, RESERVATION_KEY, reservation->name);
    emit(server, EVENT_RESERVATION_CHANGED, .reservation = reservation);
    update_queue(server, reservation);
}

static void confirm(struct server *server, struct reservation *reservation)
{
    enter_state(server, reservation, RESERVATION_CONFIRMED);
    emit(server, EVENT_RESERVATION_CONFIRMED, .reservation = reservation);
    look_again_at(server, reservation, reservation->start);
}

void reservation_add(struct server *server, struct reservation *reservation)
{
    remember(server, reservation);
    emit(server, EVENT_RESERVATION_REQUESTED, .reservation = reservation);
    if (reservation->shape)
        enter_state(server, reservation, RESERVATION_UNCONFIRMED);
    else
        confirm(server, reservation);
}

static bool is_in(const struct shape *shape, const struct reservation *reservation)
{
    return shape->queue == reservation->name;
}

/* A set that could run elsewhere loses only the members that named the reservation. */
static void evict(struct server *server, struct job *job, const struct reservation *reservation,
                  const char *by)
{
    size_t inside = 0;
    if (!job->array && job->runs && job->runs->state == RUN_PREEMPTING &&
        is_in(job->runs->shape, reservation))
        run_withdraw(server, job->runs);
    vec_each(member, &job->members)
        inside += member->state == MEMBER_IN_PLAY && is_in(member->shape, reservation) &&
                  !member_is_in_reserve(job, member);
    bool runs_inside = !job->array && job->runs &&
                       (job->active_runs || run_awaits_growth(job->runs)) &&
                       is_in(job->runs->shape, reservation);
    if (runs_inside || (inside && inside == job_leading_members(job))) {
        job_delete(server, job, by, false);
        emit(server, EVENT_JOB_EVICTED, .job = job);
        return;
    }
    bool changed = false;
    vec_each(member, &job->members) {
        if (member->state != MEMBER_IN_PLAY || !is_in(member->shape, reservation))
            continue;
        intern_assign(&member->last_reason, "Its reservation is over");
        member_delete(server, job, member, MEMBER_WITHDRAWN);
        changed = true;
    }
    table_each(run, job->runs)
        if ((run_is_active(run) || run_awaits_growth(run)) && is_in(run->shape, reservation) &&
            run->action != ACTION_DELETE)
            changed = subjob_delete(server, job, run->index, by, false) || changed;
    if (changed)
        job_revise(server, job);
}

static void unlist_job(struct reservation *reservation, struct reserved_job *entry)
{
    HASH_DEL(reservation->jobs, entry);
    free(entry);
}

/* Must follow every change to a job. */
static void list_job(struct server *server, const struct job *job)
{
    vec_each(member, &job->members) {
        struct reservation *reservation = reservation_find(server, member->shape->queue);
        struct reserved_job *entry =
            reservation ? table_find_key(reservation->jobs, job->id) : NULL;
        if (entry && job->state == JOB_FINISHED)
            unlist_job(reservation, entry);
        if (entry || !reservation || job->state == JOB_FINISHED || member->state != MEMBER_IN_PLAY)
            continue;
        entry = NEW(struct reserved_job);
        entry->id = job->id;
        HASH_ADD(hh, reservation->jobs, id, sizeof entry->id, entry);
    }
}

static bool has_runs(const struct server *server, const struct reservation *reservation)
{
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (is_in(run->shape, reservation))
            return true;
    return false;
}

/* Removes it if its queue is empty, and otherwise looks again in a second. */
static void try_to_remove(struct server *server, struct reservation *reservation)
{
    struct object *queue = object_find(server, KIND_QUEUE, reservation->name);
    if (queue && (reservation->jobs || has_runs(server, reservation))) {
        look_again_at(server, reservation, server_now(server) + 1);
        return;
    }
    if (queue)
        object_remove(server, queue);
    if (reservation->denial && reservation->state != RESERVATION_DENIED) {
        enter_state(server, reservation, RESERVATION_DENIED);
        look_again_at(server, reservation, server_now(server) + DENIAL_KEPT_SECONDS);
        return;
    }
    journal_key(server, RESERVATION_KEY, reservation->name);
    forget(server, reservation);
}

/* A job that is still being killed goes to the end of the list. */
static bool evict_next(struct server *server, struct work *work)
{
    struct reservation *reservation = CONTAINER_OF(work, struct reservation, eviction);
    if (!reservation->jobs || !reservation->left_to_evict) {
        try_to_remove(server, reservation);
        return false;
    }
    struct job *job = job_find(server, reservation->jobs->id);
    reservation->left_to_evict--;
    unlist_job(reservation, reservation->jobs);
    if (job && !job->finished && job->ending == ENDING_NATURAL)
        evict(server, job, reservation, reservation->evicted_by);
    if (job)
        list_job(server, job);
    return true;
}

/* It is called again each second, since a manager can move a job even into a disabled queue. */
void reservation_delete(struct server *server, struct reservation *reservation, const char *by)
{
    if (work_is_queued(&reservation->eviction))
        return;
    AUTO_FREE char *itself = xasprintf("Server@%s", server->host);
    intern_assign(&reservation->evicted_by, by ? by : itself);
    if (reservation_holds_nodes(reservation)) {
        emit(server, EVENT_RESERVATION_ENDING, .reservation = reservation, .by = by);
        enter_state(server, reservation, RESERVATION_ENDING);
    }
    reservation->left_to_evict = HASH_COUNT(reservation->jobs);
    if (reservation->jobs)
        slices_add(server, &reservation->eviction, evict_next, reservation->user);
    else
        try_to_remove(server, reservation);
}

/* No job could run on whole nodes that are above the resources_max of its home. */
static bool is_within_maximums(const struct server *server, const struct reservation *reservation,
                               struct error *err)
{
    const struct queue *home = queue_find(server, reservation->home);
    struct limit_breach breach;
    if (!home ||
        charge_within_maximums(&reservation->shape->resources, &(props){0}, reservation->home,
                               &home->object.attributes, server_settings(server),
                               &server->config.resources, &breach))
        return true;
    AUTO_FREE char *phrase = limit_breach_phrase(&breach);
    return fail_with(err, E_EXCEEDS_LIMITS, ": it takes whole nodes, and %s", phrase);
}

static bool may_keep_nodes(struct server *server, struct reservation *reservation,
                           struct error *err)
{
    if (!take_whole_nodes(server, reservation) || !reservation->home)
        return true;
    /* It is among the reservations by now, and must not count against itself. */
    struct reservation copy = *reservation;
    reservation->state = RESERVATION_ENDING;
    bool allowed =
        is_within_maximums(server, &copy, err) && reservation_within_run_limits(server, &copy, err);
    reservation->state = copy.state;
    return allowed;
}

void reservation_placed(struct server *server, const wire_value *report)
{
    struct reservation *reservation = reservation_find(server, READ(placed_report, report).name);
    struct error err;
    if (!reservation || reservation->state != RESERVATION_UNCONFIRMED)
        return;
    reservation->nodes = get_strings(report, KEY(placed_report, nodes));
    if (get_error(report, &err) || !may_keep_nodes(server, reservation, &err)) {
        strings_free(&reservation->nodes);
        intern_assign(&reservation->denial, err.text);
        reservation_delete(server, reservation, NULL);
        return;
    }
    note_nodes(reservation);
    confirm(server, reservation);
}

static void advance(struct server *server, struct reservation *reservation)
{
    int64_t now = server_now(server);
    if (!reservation_holds_nodes(reservation) || now >= reservation->end) {
        reservation_delete(server, reservation, NULL);
        return;
    }
    if (reservation->state == RESERVATION_CONFIRMED && now >= reservation->start) {
        enter_state(server, reservation, RESERVATION_RUNNING);
        emit(server, EVENT_RESERVATION_BEGUN, .reservation = reservation);
    }
    look_again_at(server, reservation,
                  reservation->state == RESERVATION_CONFIRMED ? reservation->start
                                                              : reservation->end);
}

void reservations_advance(struct server *server)
{
    struct reservation *reservation = NULL, *next = NULL;
    HASH_ITER(hh, server->reservations, reservation, next) {
        if (reservation->due <= server_now(server))
            advance(server, reservation);
        else
            look_again_at(server, reservation, reservation->due);
    }
}

static const struct field reservation_fields[] = {
    FIELD(reservation, "number", number),
    FIELD(reservation, "state", state),
    FIELD(reservation, "user", user),
    FIELD(reservation, "host", host),
    FIELD(reservation, "by_operator", by_operator),
    FIELD(reservation, "group", group),
    FIELD(reservation, "entrance", entrance),
    FIELD(reservation, "home", home),
    FIELD(reservation, "title", title),
    FIELD(reservation, "created", created),
    FIELD(reservation, "start", start),
    FIELD(reservation, "end", end),
    {0},
};

void reservation_put_record(const struct server *server, const char *name, struct writer *out)
{
    const struct reservation *reservation = reservation_find(server, name);
    if (!reservation || reservation->state == RESERVATION_DENIED)
        return;
    put_map(out, NULL);
    put_fields(out, reservation_fields, reservation);
    put_shape(out, reservation->shape);
    put_strings(out, "nodes", &reservation->nodes);
    put_end(out);
}

void reservation_restore(struct server *server, const char *name, const wire_value *record)
{
    struct reservation *reservation = NEW(struct reservation);
    reservation->name = intern(name);
    get_fields(record, reservation_fields, reservation);
    reservation->shape = get_shape(server, record);
    reservation->nodes = get_strings(record, "nodes");
    remember(server, reservation);
}

bool reservation_widen(struct server *server, struct reservation *reservation)
{
    bool changed = take_whole_nodes(server, reservation);
    if (changed)
        enter_state(server, reservation, reservation->state);
    return changed;
}

void reservations_on_event(struct server *server, const struct event *event)
{
    if (event->kind == EVENT_JOB_CHANGED && server->reservations)
        list_job(server, event->job);
    if (event->kind == EVENT_VNODE_CHANGED && event->number)
        table_each(reservation, server->reservations)
            if (reservation_holds_nodes(reservation) &&
                props_get(&reservation->held, event->vnode->object.name))
                reservation_widen(server, reservation);
    if (event->kind != EVENT_OBJECT_CHANGED || event->object->kind != KIND_QUEUE)
        return;
    table_each(reservation, server->reservations)
        if (reservation->home == event->object->name)
            update_queue(server, reservation);
}

bool resource_is_reservable(const struct server *server, const char *name)
{
    const struct resource *resource = resource_find(&server->config.resources, name);
    return resource && (resource_is_consumable(resource) ||
                        (resource->flags & RESOURCE_POOLED && !resource->built_in));
}

/* Behind a routing queue, a minimum only sorts jobs: a smaller one would go elsewhere. */
static bool is_inherited(const struct reservation *reservation, const struct prop *prop)
{
    return prop_name_in(prop, "resources_default") || prop_name_in(prop, "default_chunk") ||
           prop_name_in(prop, "resources_max") ||
           (prop_name_in(prop, "resources_min") && reservation->entrance == reservation->home);
}

static void inherit(const struct reservation *reservation, const props *home, props *queue)
{
    for (size_t i = queue->count; i-- > 0;)
        if (is_inherited(reservation, &queue->items[i]))
            props_set(queue, queue->items[i].name, NULL);
    vec_each(prop, home)
        if (is_inherited(reservation, prop))
            props_set(queue, prop->name, prop->value);
}

void reservation_bound_queue(struct server *server, const struct reservation *reservation,
                             props *queue)
{
    const struct queue *home = reservation->home ? queue_find(server, reservation->home) : NULL;
    shapes_forget_admitted(server);
    if (home)
        inherit(reservation, &home->object.attributes, queue);
    if (!reservation->shape)
        return;
    vec_each(prop, &reservation->shape->resources) {
        if (!resource_is_reservable(server, prop->name))
            continue;
        enum value_type type = resource_find(&server->config.resources, prop->name)->type;
        const char *most = props_get_in(queue, "resources_max", prop->name);
        /* One that was only the reservation's size grows with it, as it gets whole nodes. */
        bool follows =
            !home && text_equal(most, props_get_in(queue, "resources_available", prop->name));
        if (!most || follows || value_amount(type, most) > value_amount(type, prop->value))
            props_set_in(queue, "resources_max", prop->name, prop->value);
        props_set_in(queue, "resources_available", prop->name, prop->value);
    }
}
