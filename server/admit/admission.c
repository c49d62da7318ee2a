#include "server/admit/admission.h"

#include "common/base/intern.h"
#include "common/pbs/duration.h"
#include "common/proto/protocol.h"
#include "server/admit/asked_change.h"
#include "server/admit/parse_cache.h"
#include "server/admit/resource_list.h"
#include "server/admit/walltime.h"
#include "server/limits/limits.h"
#include "server/model/reservation.h"
#include "server/request/access.h"
#include "server/request/pending_call.h"
#include "server/store/contents.h"
#include "server/store/journal.h"

enum {
    /* Routing queues may name each other. */
    MAX_ROUTE_STEPS = 256,
    MAX_MEMBERS_EVER = 2048,
    /* A job's record is read back as one message, so it must stay well below WIRE_MAX_SIZE. */
    MAX_SHAPES_SIZE = 8 << 20,
    ADMIT_ROUTED = 1 << 8,
};

static bool vet_chunk_filters(struct request *request, const char *text, struct error *err)
{
    AUTO_SELECT select_spec select = {0};
    if (!text || !strcasestr(text, "nfilter"))
        return true;
    if (!select_parse(text, &select, err))
        return false;
    vec_each(chunk, &select)
        if (chunk->filter && !filter_vet(request, chunk->filter, err))
            return false;
    return true;
}

bool draft_vet(struct request *request, const props *asked, struct error *err)
{
    const char *filter = props_get(asked, "nfilter");
    walltime_warn(request, asked);
    return (!filter || !*filter || filter_vet(request, filter, err)) &&
           vet_chunk_filters(request, props_get(asked, "select"), err);
}

/* Each is checked alone, so that an error's column is that of the user's own text. */
bool draft_set_filters(struct request *request, wire_list filters, props *asked, struct error *err)
{
    AUTO_BUF struct buf all = {0};
    wire_each(item, filters) {
        const char *filter = as_str(item);
        if (!filter_vet(request, filter, err))
            return false;
        buf_separate(&all, " and ");
        buf_printf(&all, filters.size > 1 ? "(%s)" : "%s", filter);
    }
    /* The scheduler has room for two of the largest. More must fit in the room of one. */
    if (filters.size > 2 && !request->waiting && !filter_vet(request, buf_text(&all), err))
        return false;
    if (filters.size)
        props_set(asked, "nfilter", buf_text(&all));
    return true;
}

bool after_read(const char *text, int64_t *seconds, struct error *err)
{
    *seconds = 0;
    return !*text || duration_parse(text, seconds) ||
           fail_with(err, E_BAD_VALUE, " after: '%.80s' is not %s", text,
                     value_type_hint(TYPE_DURATION));
}

bool draft_read(struct request *request, const struct asked_member *member, struct draft *draft,
                struct error *err)
{
    AUTO_PROPS props own = {0};
    if (member->queue && *member->queue)
        draft->queue = member->queue;
    draft->generated = member->generated;
    draft->own_walltime |= member->own_walltime;
    draft->name = member->name;
    draft->on = member->on ? member->on : draft->on;
    draft->own_variables = member->variables;
    if (member->after && !after_read(member->after, &draft->after, err))
        return false;
    if (!parse_cache_read(request->server, request->role, member->resources, &own, err) ||
        !draft_vet(request, &own, err) || !asked_change(request->server, &draft->asked, &own, err))
        return false;
    return draft_set_filters(request, as_list(member->filters), &draft->asked, err);
}

static bool check_array_size(const struct server *server, const struct job *job,
                             const struct queue *queue, struct error *err)
{
    const char *limits[] = {server_setting(server, "max_array_size"),
                            object_value(&queue->object, "max_array_size")};
    for (size_t i = 0; job->array && i < COUNT_OF(limits); i++)
        if (limits[i] && rangeset_size(&job->array->submitted) > value_amount(TYPE_LONG, limits[i]))
            return fail_with(err, E_ARRAY_TOO_LARGE, " of %s subjobs", limits[i]);
    return true;
}

static bool check_entry(const struct server *server, const struct job *job,
                        const struct queue *queue, unsigned flags, struct error *err)
{
    const struct object *object = &queue->object;
    if (flags & ADMIT_STAYING)
        return true;
    if (!object_value(object, "queue_type") ||
        (!(flags & ADMIT_BY_MANAGER) && !is_true(object_value(object, "enabled"))))
        return fail_with(err, E_QUEUE_DISABLED, ": %s takes no new jobs. qstat -Q lists the others",
                         object->name);
    if (flags & ADMIT_BY_MANAGER)
        return true;
    if (is_true(object_value(object, "from_route_only")) && !(flags & ADMIT_ROUTED))
        return fail_with(err, E_QUEUE_ACCESS, ": %s takes jobs only from routing queues",
                         object->name);
    if (!access_lists_admit(&object->attributes, &job->owner))
        return fail_with(err, E_UNAUTHORIZED, "(the access list of queue %s leaves you out)",
                         object->name);
    return check_array_size(server, job, queue, err);
}

/* A job in an ordinary user's reservation must also be let into the queues that it came through. */
static bool check_home(const struct server *server, const struct job *job,
                       const struct queue *queue, unsigned flags, struct error *err)
{
    const struct reservation *reservation = reservation_find(server, queue->object.name);
    if (!reservation || !reservation->home || flags & (ADMIT_STAYING | ADMIT_BY_MANAGER))
        return true;
    const struct queue *entrance = queue_find(server, reservation->entrance);
    const struct queue *home = queue_find(server, reservation->home);
    if (!entrance || !home)
        return fail_with(err, E_QUEUE_DISABLED, ": the queue of its reservation is gone");
    return check_entry(server, job, entrance, 0, err) &&
           check_entry(server, job, home, ADMIT_ROUTED, err);
}

static struct shape *enter(struct server *server, const struct job *job, const props *asked,
                           const struct queue *queue, unsigned flags, struct error *err)
{
    if (!check_entry(server, job, queue, flags, err) || !check_home(server, job, queue, flags, err))
        return NULL;
    struct shape *shape = shape_for_queue(server, asked, queue, err);
    if (!shape || flags & ADMIT_BY_MANAGER || shape_within_limits(server, shape, err))
        return shape;
    shape_release(server, shape);
    return NULL;
}

struct routing {
    struct server *server;
    const struct job *job;
    const props *asked;
    strings *refusals;         /* may be NULL */
    struct blockage *blockage; /* likewise */
    int steps;
    /* A destination is only disabled or full, or a queue on the way is stopped. */
    bool may_open_later;
};

bool destination_is_here(const struct server *server, const char *destination)
{
    const char *at = strchr(destination, '@');
    return !at || server_name_matches(at + 1, server->name) || text_equal(at + 1, "localhost");
}

static const struct queue *queue_at_destination(const struct server *server, char *destination)
{
    if (!destination_is_here(server, destination))
        return NULL;
    destination[strcspn(destination, "@")] = '\0';
    return queue_find(server, destination);
}

/* The shape in the first execution queue that takes it, depth first. */
static struct shape *route(struct routing *routing, const struct queue *from)
{
    AUTO_STRINGS strings names = text_split(object_value(&from->object, "route_destinations"), ',');
    if (!is_true(object_value(&from->object, "started"))) {
        routing->may_open_later = true;
        return NULL;
    }
    vec_each(name, &names) {
        struct error refusal = {0};
        const struct queue *queue = queue_at_destination(routing->server, *name);
        if (!queue || ++routing->steps > MAX_ROUTE_STEPS)
            continue;
        struct shape *shape =
            enter(routing->server, routing->job, routing->asked, queue, ADMIT_ROUTED, &refusal);
        struct limit_breach breach;
        if (shape && !limits_admit(routing->server, routing->job, shape, &breach)) {
            routing->may_open_later = routing->may_open_later || breach.wanted <= breach.limit;
            if (routing->blockage)
                blockage_add(routing->server, routing->blockage, routing->job, shape, &breach);
            limits_refuse(&breach, &refusal);
            shape_release(routing->server, shape);
            shape = NULL;
        }
        if (!shape && routing->refusals)
            vec_push(routing->refusals,
                     xasprintf("Queue %s does not take it: %s.", *name, refusal.text));
        if (shape && queue_routes(queue)) {
            shape_release(routing->server, shape);
            shape = route(routing, queue);
        }
        if (shape)
            return shape;
        routing->may_open_later = routing->may_open_later || refusal.code == E_QUEUE_DISABLED;
    }
    return NULL;
}

const struct queue *draft_destination(const struct server *server, const struct draft *draft,
                                      struct error *err)
{
    const char *name = draft->queue ? draft->queue : server_setting(server, "default_queue");
    const struct queue *queue = name ? queue_find(server, name) : NULL;
    if (!name)
        error_set(err, E_NO_DEFAULT_QUEUE, error_phrase(E_NO_DEFAULT_QUEUE), ": name one with -q");
    else if (!queue)
        error_set(err, E_UNKNOWN_QUEUE, error_phrase(E_UNKNOWN_QUEUE),
                  " %.80s (qstat -Q lists the queues)", name);
    return queue;
}

bool draft_admit(struct server *server, const struct job *job, struct draft *draft, unsigned flags,
                 struct error *err)
{
    const struct queue *queue = draft_destination(server, draft, err);
    draft->shape = queue ? enter(server, job, &draft->asked, queue, flags, err) : NULL;
    if (!draft->shape)
        return false;
    struct limit_breach breach;
    if (!(flags & ADMIT_BY_MANAGER) && !limits_admit(server, job, draft->shape, &breach))
        return limits_refuse(&breach, err);
    draft->first_queue = queue->object.name;
    if (!queue_routes(queue))
        return walltime_suits_pick(job_attribute(job, JOB_SET_PICK), draft->shape, err);
    struct routing routing = {.server = server, .job = job, .asked = &draft->asked};
    struct shape *routed = route(&routing, queue);
    if (!routed)
        return routing.may_open_later ||
               fail_with(err, E_NO_ROUTE,
                         ": no queue that %s routes to takes it. qstat -Qf shows their limits",
                         queue->object.name);
    shape_release(server, flags & ADMIT_UNROUTED ? routed : draft->shape);
    if (!(flags & ADMIT_UNROUTED))
        draft->shape = routed;
    return true;
}

static bool fits_queue(struct server *server, const props *asked, const struct queue *queue,
                       struct error *err)
{
    struct shape *shape = shape_for_queue(server, asked, queue, err);
    bool fits = shape && shape_within_limits(server, shape, err);
    shape_release(server, shape);
    return fits;
}

bool draft_keeps_to_route(struct server *server, const struct member *member,
                          const struct draft *draft, struct error *err)
{
    const struct queue *first = queue_find(server, member->first_queue);
    const struct queue *queue = queue_find(server, member->shape->queue);
    struct error excess;
    return !first || !queue_routes(first) ||
           !is_true(object_value(&queue->object, "from_route_only")) ||
           !fits_queue(server, &member->shape->asked, first, &excess) ||
           fits_queue(server, &draft->asked, first, err);
}

void draft_free(struct server *server, struct draft *draft)
{
    props_free(&draft->asked);
    shape_release(server, draft->shape);
}

bool drafts_drop(struct request *request, draft_list *drafts, size_t index, const struct error *err)
{
    struct draft *draft = &drafts->items[index];
    bool by_limit = err->code == E_EXCEEDS_LIMITS || err->code == E_RESOURCE_LIMIT ||
                    err->code == E_JOB_COUNT_LIMIT || err->code == E_NO_ROUTE;
    if (!draft->generated || !by_limit || drafts->count == 1)
        return false;
    const char *select = props_get(&draft->asked, "select");
    request_warn(request, "left out %s%.80s: %s", select ? "select=" : "a member",
                 select ? select : "", err->text);
    draft_free(request->server, draft);
    vec_remove(drafts, index);
    return true;
}

struct member *draft_enrol(struct server *server, struct job *job, const struct draft *draft,
                           struct program *program)
{
    struct program *own = program_with_own_variables(server, program, draft->own_variables);
    struct member *member = job_add_member(
        job, (struct member){.shape = shape_hold(draft->shape),
                             .program = program_with_variables(server, own, draft->variables),
                             .name = intern(draft->name),
                             .on = intern(draft->on),
                             .directory = intern(draft->directory),
                             .after = draft->after,
                             .own_walltime = draft->own_walltime,
                             .first_queue = intern_again(draft->first_queue)});
    program_release(own);
    member_begin_waiting(server, job, member);
    return member;
}

void drafts_free(struct server *server, draft_list *drafts)
{
    vec_each(draft, drafts)
        draft_free(server, draft);
    vec_free(drafts);
}

const struct queue *routing_queue_of(const struct server *server, const struct member *member)
{
    if (member->state != MEMBER_IN_PLAY)
        return NULL;
    const struct queue *queue = queue_find(server, member->shape->queue);
    return queue_routes(queue) ? queue : NULL;
}

bool job_route(struct server *server, struct job *job, struct blockage *blockage)
{
    bool moved = false;
    vec_each(member, &job->members) {
        const struct queue *queue = routing_queue_of(server, member);
        struct routing routing = {
            .server = server, .job = job, .asked = &member->shape->asked, .blockage = blockage};
        struct shape *routed = queue ? route(&routing, queue) : NULL;
        if (!routed)
            continue;
        shape_release(server, member->shape);
        member->shape = routed;
        moved = true;
        if (member == job_shown_member(job, NULL)) {
            job->queued = server_now(server);
            emit(server, EVENT_JOB_QUEUED, .job = job);
        }
    }
    return moved;
}

struct shape *shape_after_routing(struct server *server, const struct job *job, struct shape *shape)
{
    const struct queue *queue = queue_find(server, shape->queue);
    struct routing routing = {.server = server, .job = job, .asked = &shape->asked};
    return queue_routes(queue) ? route(&routing, queue) : shape_hold(shape);
}

void member_route_refusals(struct server *server, const struct job *job,
                           const struct member *member, strings *refusals)
{
    struct routing routing = {
        .server = server, .job = job, .asked = &member->shape->asked, .refusals = refusals};
    shape_release(server, route(&routing, routing_queue_of(server, member)));
}

bool job_has_room(const struct job *job, size_t staying, size_t added, struct error *err)
{
    if (staying + added > MAX_MEMBERS)
        return fail_with(err, E_BAD_VALUE, ": a set may have at most %d members", MAX_MEMBERS);
    if (job->members.count + added > MAX_MEMBERS_EVER)
        return fail_with(err, E_BAD_VALUE,
                         ": a set may have at most %d members, deleted ones included",
                         MAX_MEMBERS_EVER);
    return true;
}

bool drafts_fit(const struct job *job, const draft_list *drafts, struct error *err)
{
    size_t size = 0;
    vec_each(member, &job->members)
        size += member->shape->stored_size;
    vec_each(draft, drafts)
        size += draft->shape ? draft->shape->stored_size : 0;
    return size <= MAX_SHAPES_SIZE ||
           fail_with(err, E_BAD_VALUE, ": the requests of a job's members may have %d MiB in all",
                     MAX_SHAPES_SIZE >> 20);
}

void error_name_member(struct error *err, size_t number)
{
    int first_line = (int)strcspn(err->text, "\n");
    error_set(err, err->code, "", "%.*s (member %zu)%s", first_line, err->text, number,
              err->text + first_line);
}

void member_begin_waiting(const struct server *server, const struct job *job, struct member *member)
{
    int64_t next = server->journal->counters.next_job;
    member->since = server_now(server);
    member->paused = member->uncounted = 0;
    member->rank = job_is_set(job) && job->id && next > job->id + 1 ? next : 0;
}
