#include "server/sched/never_runs.h"

#include <sys/param.h>

#include "common/pbs/duration.h"
#include "server/limits/limits.h"
#include "server/limits/vnode_fit.h"
#include "server/limits/whole_nodes.h"
#include "server/model/recovery.h"
#include "server/model/reservation.h"
#include "server/sched/mirror.h"
#include "server/sched/questions.h"

enum {
    MAX_REMEMBERED = 1024,
    MAX_WITNESSES = 16,
    NODES_AT_A_GLANCE = 4, /* besides one for each chunk */
};

void never_runs_free(struct never_runs *never_runs)
{
    props_free(&never_runs->causes);
    strings_free(&never_runs->witnesses);
}

static struct never_runs *current_causes(struct server *server)
{
    struct never_runs *never_runs = server->never_runs;
    if (never_runs->causes.count >= MAX_REMEMBERED ||
        never_runs->edition != server->config.cluster_edition)
        props_free(&never_runs->causes);
    never_runs->edition = server->config.cluster_edition;
    return never_runs;
}

/* Rules. */

/* The most seconds for which the job could run in it. */
static int64_t time_in(const struct server *server, const struct job *job,
                       const struct reservation *reservation)
{
    int64_t start = job_execution_time(job);
    start = start > reservation->start ? start : reservation->start;
    return reservation->end - (start > server_now(server) ? start : server_now(server));
}

char *rule_against(struct server *server, const struct job *job, struct shape *shape)
{
    const struct reservation *reservation = reservation_find(server, shape->queue);
    int64_t least = value_amount(TYPE_DURATION, props_get(&shape->resources, "min_walltime"));
    if (reservation && time_in(server, job, reservation) < (least ? least : 1))
        return xasprintf("Reservation %s ends too soon for it", reservation->name);
    return limit_against(server, job, shape);
}

/* Nodes. */

/* 0 also if the chunk asks for anything but amounts. */
static int64_t chunks_on(const struct vnode *vnode, const struct chunk *chunk)
{
    int64_t room = chunk->count;
    vec_each(need, &chunk->needs) {
        enum need_role role = need_role(need, true);
        if (!need->resource || role == NEED_CONDITION)
            return 0;
        if (role == NEED_CLAIM)
            room = MIN(room, vnode_available(vnode, need->resource) / need->amount);
    }
    return room;
}

static bool may_be_kept_to_a_set(const struct server *server, int64_t chunks)
{
    const struct object *sched = object_find(server, KIND_SCHED, SINGLE_NAME);
    return is_true(server_setting(server, "node_group_enable")) &&
           is_true(object_value(sched, "do_not_span_psets")) &&
           (chunks > 1 || is_true(object_value(sched, "only_explicit_psets")));
}

/* Most requests are plain amounts, and need no scheduler. */
static bool is_plain(struct server *server, struct shape *shape)
{
    const select_spec *chunks = shape_chunks(server, shape);
    return chunks->count == 1 && !chunks->items->filter &&
           !props_get(&shape->resources, "nfilter") && !reservation_find(server, shape->queue) &&
           !*shape_place(shape).group && !may_be_kept_to_a_set(server, chunks->items->count);
}

/* If a plain request fits on the `most` nodes from `object` on, the first that it would use. */
static const struct object *fit_from(struct server *server, struct shape *shape,
                                     const struct object *object, int64_t most)
{
    const struct chunk *chunk = shape_chunks(server, shape)->items;
    enum arrangement arrangement = shape_place(shape).arrangement;
    const struct object *first = NULL;
    AUTO_PROPS props hosts = {0};
    for (int64_t room = 0; object && most-- > 0; object = object->hh.next) {
        const struct vnode *vnode = (const struct vnode *)object;
        int64_t here = chunks_on(vnode, chunk);
        if (!here || !vnode_serves(server, vnode, shape->queue))
            continue;
        first = first && arrangement != PLACE_PACK ? first : object;
        if (arrangement == PLACE_FREE || arrangement == PLACE_PACK) {
            room = here + (arrangement == PLACE_FREE ? room : 0);
        } else {
            props_set(&hosts, vnode_host_resource(vnode), "");
            room = (int64_t)hosts.count;
        }
        if (room >= chunk->count)
            return first;
    }
    return NULL;
}

/* Jobs that each ask for their own amounts fit on the same few kinds of node. */
static bool fits_at_a_glance(struct server *server, struct shape *shape)
{
    int64_t most = NODES_AT_A_GLANCE + shape_chunks(server, shape)->items->count;
    if (fit_from(server, shape, server->config.objects[KIND_NODE], most))
        return true;
    vec_each(name, &server->never_runs->witnesses)
        if (fit_from(server, shape, object_find(server, KIND_NODE, *name), most))
            return true;
    return false;
}

static bool fits_anywhere(struct server *server, struct shape *shape)
{
    strings *witnesses = &server->never_runs->witnesses;
    const struct object *first =
        fit_from(server, shape, server->config.objects[KIND_NODE], INT64_MAX);
    if (!first || strings_contain(witnesses, first->name))
        return first != NULL;
    vec_insert(witnesses, 0, xstrdup(first->name));
    if (witnesses->count > MAX_WITNESSES)
        free(witnesses->items[--witnesses->count]);
    return true;
}

static void ask_scheduler(struct request *request, const char *topic, struct shape *shape)
{
    struct server *server = request->server;
    mirror_shape(server, shape);
    PUT_MESSAGE(peer_writer(server, server->scheduler), prospect_call,
                {{call_make(request, topic, server->scheduler), request->user->user},
                 .edition = server->config.cluster_edition,
                 .shape = shape->number});
    call_keep_shape(server, shape);
    call_limit_wait(server);
}

const char *nodes_against(struct request *request, struct shape *shape)
{
    struct server *server = request->server;
    bool plain = is_plain(server, shape);
    if (plain && fits_at_a_glance(server, shape))
        return "";
    struct never_runs *never_runs = current_causes(server);
    const char *place = props_get(&shape->resources, "place");
    const char *filter = props_get(&shape->resources, "nfilter");
    AUTO_FREE char *key = xasprintf("prospect %s %s %zu:%s %s", shape->queue, place ? place : "",
                                    strlen(shape->select), shape->select, filter ? filter : "");
    if (!props_get(&never_runs->causes, key) && plain && fits_anywhere(server, shape))
        props_set(&never_runs->causes, key, "");
    if (props_get(&never_runs->causes, key))
        return props_get(&never_runs->causes, key);

    const wire_value *answer = NULL;
    struct error err;
    enum call_state state = question_look_up(request, key, SCHEMA(prospect_answer), &answer, &err);
    if (state == CALL_FAILED || (state == CALL_NEW && !scheduler_is_responsive(server)))
        return "";
    if (state == CALL_NEW)
        ask_scheduler(request, key, shape);
    if (state != CALL_ANSWERED)
        return NULL;
    struct prospect_answer prospect = READ(prospect_answer, answer);
    const char *cause = prospect.never ? prospect.never : "";
    if (prospect.edition == never_runs->edition)
        props_set(&never_runs->causes, key, cause);
    return cause;
}

/* The members of a job are weighed one after another, until one could run. */
struct weighing {
    struct request *request;
    const struct job *job;
    size_t count;
    char *cause; /* the first's */
    bool hopeful, asked;
};

/* One call mostly settles it. Once a member has failed, the rest are asked about together. */
static void weigh(struct weighing *weighing, struct shape *shape)
{
    struct server *server = weighing->request->server;
    if (weighing->hopeful || (weighing->asked && !weighing->cause))
        return;
    const struct queue *queue = queue_find(server, shape->queue);
    AUTO_FREE char *rule = rule_against(server, weighing->job, shape);
    const char *cause = rule                  ? rule
                        : queue_routes(queue) ? ""
                                              : nodes_against(weighing->request, shape);
    weighing->count++;
    weighing->asked |= !cause;
    weighing->hopeful = cause && !*cause;
    if (cause && !weighing->cause)
        weighing->cause = xstrdup(cause);
}

static void warn_if_cut_short(struct request *request, const struct job *job,
                              const struct shape *shape)
{
    const struct reservation *reservation = reservation_find(request->server, shape->queue);
    int64_t walltime = value_amount(TYPE_DURATION, props_get(&shape->asked, "walltime"));
    int64_t time = reservation ? time_in(request->server, job, reservation) : walltime;
    if (time < walltime)
        request_warn(request,
                     "warning: reservation %s leaves the job %s, which is less than its walltime. "
                     "It is deleted when the reservation ends",
                     reservation->name, duration_format(time).text);
}

/* A fallback waits alone once it has taken over, so each is weighed by itself. */
static void warn_of_fallbacks(struct request *request, const struct job *job,
                              const draft_list *drafts)
{
    vec_each(draft, drafts) {
        struct weighing weighing = {.request = request, .job = job};
        if (draft->on)
            weigh(&weighing, draft->shape);
        AUTO_FREE char *cause = weighing.cause;
        if (cause && *cause) {
            request_warn(request,
                         "warning: a fallback with on=%s can never run on this cluster as it is "
                         "now: %s",
                         draft->on, cause);
            return;
        }
    }
}

void warn_if_never(struct request *request, const struct job *job, const draft_list *drafts,
                   const struct member *changed, bool all_changed)
{
    struct weighing weighing = {.request = request, .job = job};
    vec_each(draft, drafts)
        if (!draft->on)
            weigh(&weighing, draft->shape);
    vec_each(member, &job->members)
        if (member->state == MEMBER_IN_PLAY && !all_changed && member != changed &&
            !member_is_in_reserve(job, member))
            weigh(&weighing, member->shape);
    AUTO_FREE char *cause = weighing.cause;
    AUTO_FREE char *id = job->id ? job_id(request->server, job, INDEX_NONE) : NULL;
    if (weighing.hopeful && drafts->count == 1)
        warn_if_cut_short(request, job, drafts->items->shape);
    else if (weighing.count && !weighing.hopeful && !weighing.asked)
        request_warn(request, "warning: %s%s can never run on this cluster as it is now%s: %s",
                     id ? "job " : "this job", id ? id : "",
                     weighing.count > 1 ? ", whichever member it takes. For example" : "", cause);
    if (weighing.hopeful || !weighing.count)
        warn_of_fallbacks(request, job, drafts);
}
