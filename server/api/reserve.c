/* pbs_rsub: a new advance reservation or maintenance window. */
#include <inttypes.h>

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/base/time_text.h"
#include "common/pbs/duration.h"
#include "server/admit/resource_list.h"
#include "server/api/handlers.h"
#include "server/hooks/arrival.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/limits/reservation_limits.h"
#include "server/model/config.h"
#include "server/request/access.h"
#include "server/store/journal.h"

enum {
    /* -R names a minute, which may be the present one. */
    START_SLACK_SECONDS = 60,
    MAX_FOR_ONE_USER = 100,
};

struct booking {
    struct request *request;
    struct reservation *reservation;
    struct reserve_request asked;
    wire_list hosts;
    draft_list drafts; /* one, or none for maintenance */
    props queue;       /* the attributes of its queue */
};

typedef bool (*booking_step)(struct booking *booking, struct error *err);

static bool check_user(struct booking *booking, struct error *err)
{
    const struct request *request = booking->request;
    const struct server *server = request->server;
    const char *users = server_setting(server, "acl_resv_users");
    AUTO_PROPS props access = {0};
    if (booking->reservation->by_operator)
        return true;
    if (booking->hosts.size)
        return require_role(ROLE_ANYONE, ROLE_OPERATOR, "reserve nodes by name", err);
    props_set(&access, "acl_user_enable", server_setting(server, "acl_resv_user_enable"));
    props_set(&access, "acl_users", users);
    if (!is_true(server_setting(server, "resv_enable")) ||
        !access_lists_admit(&access, request->user))
        return fail_with(err, E_UNAUTHORIZED, "(this cluster does not let you make reservations)");
    return may_submit(server, request->user, err);
}

/* Any two of the start, the end and the duration give the third. */
static bool read_times(struct booking *booking, struct error *err)
{
    int64_t start = booking->asked.start, end = booking->asked.end,
            duration = booking->asked.duration;
    if (start < 0 || end < 0 || duration < 0 || start > YEAR_10000 || end > YEAR_10000 ||
        duration > YEAR_10000)
        return fail_with(err, E_BAD_TIME, ": it must lie between now and the year 9999");
    if (!start + !end + !duration > 1)
        return fail_with(err, E_BAD_TIME, ": give two of -R (start), -E (end) and -D (duration)");
    start = start ? start : end - duration;
    end = end ? end : start + duration;
    if (start < server_now(booking->request->server) - START_SLACK_SECONDS ||
        end <= server_now(booking->request->server))
        return fail_with(err, E_BAD_TIME, ": the start has passed");
    if (end <= start || (duration && duration != end - start))
        return fail_with(err, E_BAD_TIME, ": the end must follow the start, by the duration");
    booking->reservation->start = start;
    booking->reservation->end = end;
    return true;
}

static bool check_allowance(struct booking *booking, struct error *err)
{
    const struct server *server = booking->request->server;
    int64_t most = server_seconds(server, "resv_user_window");
    int64_t length = booking->reservation->end - booking->reservation->start;
    size_t owned = 0;
    if (booking->reservation->by_operator)
        return true;
    table_each(other, server->reservations) {
        if (!text_equal(other->user, booking->request->user->user))
            continue;
        owned++;
        length += other->state < RESERVATION_ENDING ? other->end - other->start : 0;
    }
    if (owned >= MAX_FOR_ONE_USER)
        return fail_with(err, E_NO_RESOURCES, ": a user may have %d reservations",
                         MAX_FOR_ONE_USER);
    return length <= most || fail_with(err, E_EXCEEDS_LIMITS,
                                       ": your reservations would last %s in all, and a user may "
                                       "have %s (resv_user_window)",
                                       duration_format(length).text, duration_format(most).text);
}

static bool read_title(struct booking *booking, struct error *err)
{
    const char *title = booking->asked.name;
    const char *expected = title ? job_attributes[JOB_NAME].check(title) : NULL;
    intern_assign(&booking->reservation->title, title);
    return !expected || fail_with(err, E_BAD_VALUE, " Reserve_Name: it should be %s", expected);
}

static bool find_nodes(struct booking *booking, struct error *err)
{
    const struct server *server = booking->request->server;
    AUTO_PROPS props found = {0}; /* each host that was named, and whether a node has it */
    wire_each(host, booking->hosts)
        props_set(&found, as_str(host), "False");
    each_object(object, server, KIND_NODE) {
        const char *host = vnode_host_resource((const struct vnode *)object);
        const char *named = props_get(&found, object->name) ? object->name : host;
        if (!props_get(&found, named))
            continue;
        props_set(&found, named, "True");
        vec_push(&booking->reservation->nodes, xstrdup(object->name));
    }
    vec_each(host, &found)
        if (!is_true(host->value))
            return fail_with(err, E_UNKNOWN_NODE, " %.80s", host->name);
    return true;
}

static bool read_resources(struct booking *booking, struct error *err)
{
    struct request *request = booking->request;
    if (booking->hosts.size)
        return find_nodes(booking, err);
    vec_push(&booking->drafts, (struct draft){0});
    props *asked = &booking->drafts.items->asked;
    struct asked_member member = {.resources = booking->asked.resources,
                                  .filters = booking->asked.filters};
    if (!draft_read(request, &member, booking->drafts.items, err))
        return false;
    vec_each(prop, asked)
        if (!describes_chunks(request->server, prop->name) &&
            !resource_is_reservable(request->server, prop->name) &&
            !text_equal(prop->name, "place") && !text_equal(prop->name, "nfilter"))
            return fail_with(err, E_BAD_VALUE,
                             " Resource_List.%s: a reservation holds only what jobs use up",
                             prop->name);
    props_set(asked, "walltime",
              duration_format(booking->reservation->end - booking->reservation->start).text);
    return true;
}

static bool set_access(props *queue, const char *enable, const char *list, const char *entries,
                       struct error *err)
{
    if (!entries)
        return true;
    AUTO_FREE char *value = attribute_parse(attribute_find(KIND_QUEUE, list), entries, err);
    props_set(queue, enable, "True");
    props_set(queue, list, value);
    return value != NULL;
}

/* Without lists it is its owner's alone. A list of groups opens it to any user in them. */
static bool read_access(struct booking *booking, struct error *err)
{
    const char *users = booking->asked.users, *groups = booking->asked.groups;
    AUTO_FREE char *owner = xasprintf("%s@*", booking->request->user->user);
    return set_access(&booking->queue, "acl_user_enable", "acl_users",
                      users || groups ? users : owner, err) &&
           set_access(&booking->queue, "acl_group_enable", "acl_groups", groups, err) &&
           set_access(&booking->queue, "acl_host_enable", "acl_hosts", booking->asked.submit_hosts,
                      err);
}

/* Reservations share the jobs' counter, and pass over a number that a site's queue has taken. */
static void choose_name(struct booking *booking)
{
    const struct server *server = booking->request->server;
    struct reservation *reservation = booking->reservation;
    reservation->number = server->journal->counters.next_job - 1;
    do {
        AUTO_FREE char *name =
            xasprintf("%c%" PRId64, booking->hosts.size ? 'M' : 'R', ++reservation->number);
        intern_assign(&reservation->name, name);
    } while (queue_find(server, reservation->name));
}

static bool consult_hooks(struct request *request, draft_list *drafts, struct error *err)
{
    AUTO_PROPS props input = {0};
    struct arrival arrival = {.imagined = true, .input = &input, .drafts = drafts};
    return !(request->server->config.hook_events & HOOK_QUEUEJOB) ||
           hooks_queuejob(request, &arrival, err);
}

/* Hooks may change what is reserved, but not for how long. */
static bool check_length(const struct reservation *reservation, const struct draft *draft,
                         struct error *err)
{
    const char *walltime = props_get(&draft->asked, "walltime");
    return !walltime ||
           value_amount(TYPE_DURATION, walltime) >= reservation->end - reservation->start ||
           fail_with(err, E_EXCEEDS_LIMITS, ": a hook allows a walltime of %s", walltime);
}

static bool admit_as_job(struct request *request, struct draft *draft, struct error *err)
{
    struct server *server = request->server;
    struct job *job = job_create(request->user);
    bool admitted = draft_admit(server, job, draft, 0, err);
    job_free(server, job);
    if (!admitted)
        return false;
    const char *queue = draft->shape->queue;
    if (queue_is_preemptible(server, queue))
        return fail_with(err, E_INVALID_REQUEST,
                         ": queue %s is preemptible, so nothing can be kept for its jobs", queue);
    return (!queue_routes(queue_find(server, queue)) && !reservation_find(server, queue)) ||
           fail_with(err, E_NO_ROUTE, ": it would get no further than queue %s", queue);
}

/* An ordinary user's reservation is let in as a job would be, and the queue that would take that
 * job becomes its home. It has the nodes of its home, and its jobs keep to the rules there. The
 * request may wait. */
static bool find_home(struct booking *booking, struct error *err)
{
    struct request *request = booking->request;
    struct reservation *reservation = booking->reservation;
    draft_list *drafts = &booking->drafts;
    if (reservation->by_operator || request->waiting)
        return reservation->by_operator;
    if (!consult_hooks(request, drafts, err) || !check_length(reservation, drafts->items, err) ||
        !admit_as_job(request, drafts->items, err)) {
        error_append(err, " (a reservation must pass as a job in the default queue)");
        return false;
    }
    reservation->entrance = intern(drafts->items->first_queue);
    reservation->home = intern(drafts->items->shape->queue);
    return true;
}

/* The request takes the defaults that a job in the new queue would. */
static bool make_queue(struct booking *booking, struct error *err)
{
    struct server *server = booking->request->server;
    struct reservation *reservation = booking->reservation;
    props *asked = &booking->drafts.items->asked;
    props_set(asked, "walltime", duration_format(reservation->end - reservation->start).text);
    props_set(&booking->queue, "queue_type", "Execution");
    reservation_bound_queue(server, reservation, &booking->queue);
    struct object *queue = object_put(server, KIND_QUEUE, reservation->name, &booking->queue);
    reservation->shape = shape_for_reservation(server, asked, (struct queue *)queue, err);
    if (reservation->shape &&
        (reservation->by_operator || reservation_within_run_limits(server, reservation, err)))
        return true;
    object_remove(server, queue);
    return false;
}

/* A window takes its nodes whatever is there, and stops only scavengers. */
static void warn_of_overlaps(struct request *request, const struct reservation *window)
{
    const struct server *server = request->server;
    size_t runs = 0;
    for (const struct run *run = server->active_runs; run; run = run->next) {
        bool there = false;
        vec_each(site, &run->sites)
            there = there || props_get(&window->held, site->vnode);
        runs += there && run_outlasts(run, window->start) &&
                !queue_is_preemptible(server, run->shape->queue);
    }
    if (runs)
        request_warn(
            request,
            "warning: %zu running job%s may still be on these nodes when the window begins", runs,
            runs == 1 ? "" : "s");
    table_each(other, server->reservations) {
        bool there = false;
        vec_each(node, &other->held)
            there = there || props_get(&window->held, node->name);
        if (there && other->shape && other->start < window->end && other->end > window->start)
            request_warn(request, "warning: the window overlaps reservation %s", other->name);
    }
}

static void commit(struct booking *booking)
{
    struct request *request = booking->request;
    struct server *server = request->server;
    struct reservation *reservation = booking->reservation;
    server->journal->counters.next_job = reservation->number + 1;
    reservation->host = intern(request->user->host);
    reservation->created = server_now(server);
    reservation_add(server, reservation);
    if (!reservation->shape)
        warn_of_overlaps(request, reservation);
    AUTO_FREE char *id = reservation_id(server, reservation);
    PUT_FIELDS(&request->reply, submit_reply, {id});
}

bool handle_reserve(struct request *request, struct error *err)
{
    static const booking_step checks[] = {check_user,     read_times,  check_allowance, read_title,
                                          read_resources, read_access, find_home};
    struct reserve_request asked = READ(reserve_request, request->body);
    struct booking booking = {request, NEW(struct reservation), asked,
                              .hosts = as_list(asked.hosts)};
    bool accepted = true;
    booking.reservation->by_operator = request->role >= ROLE_OPERATOR;
    booking.reservation->user = intern(request->user->user);
    booking.reservation->group = intern(request->user->group);
    choose_name(&booking);
    for (size_t i = 0; accepted && i < COUNT_OF(checks); i++)
        accepted = checks[i](&booking, err);
    accepted = accepted && !request->waiting && (booking.hosts.size || make_queue(&booking, err));
    if (accepted)
        commit(&booking);
    else
        reservation_free(request->server, booking.reservation);
    drafts_free(request->server, &booking.drafts);
    props_free(&booking.queue);
    return accepted;
}
