/* pbs_rstat and pbs_rdel. */
#include "common/base/table.h"
#include "server/api/handlers.h"
#include "server/jobs/reservation_lifecycle.h"
#include "server/report/comment.h"
#include "server/report/view.h"
#include "server/request/access.h"

/* With PBS's names and numbers. */
static const struct {
    const char *name;
    int substate;
} states[] = {
    [RESERVATION_UNCONFIRMED] = {"RESV_UNCONFIRMED", 1},
    [RESERVATION_CONFIRMED] = {"RESV_CONFIRMED", 2},
    [RESERVATION_RUNNING] = {"RESV_RUNNING", 5},
    [RESERVATION_ENDING] = {"RESV_BEING_DELETED", 7},
    [RESERVATION_DENIED] = {"RESV_DELETED", 8},
};

/* `R27`, `R27.server` or `27`. */
static struct reservation *find_named(const struct server *server, const char *id)
{
    AUTO_JOBID struct jobid parsed = {0};
    const char *letters = *id == 'R' ? "R" : *id == 'M' ? "M" : "RM";
    if (!jobid_parse(id + !letters[1], &parsed) ||
        !server_name_matches(parsed.server, server->name))
        return NULL;
    for (; *letters; letters++) {
        AUTO_FREE char *name = xasprintf("%c%s", *letters, parsed.local);
        struct reservation *reservation = reservation_find(server, name);
        if (reservation)
            return reservation;
    }
    return NULL;
}

static bool may_delete(const struct request *request, const struct reservation *reservation)
{
    return request->role >= ROLE_OPERATOR ||
           identity_made(request->user, reservation->user, reservation->host);
}

static bool is_visible(const struct request *request, const struct reservation *reservation)
{
    const struct object *queue = object_find(request->server, KIND_QUEUE, reservation->name);
    return may_delete(request, reservation) || !reservation->shape || may_view_all(request) ||
           (queue && access_lists_admit(&queue->attributes, request->user));
}

static void put_attributes(struct server *server, const struct reservation *reservation,
                           struct writer *out)
{
    const struct object *queue = object_find(server, KIND_QUEUE, reservation->name);
    AUTO_FREE char *owner = xasprintf("%s@%s", reservation->user, reservation->host);
    AUTO_FREE char *nodes = reservation_nodes(server, reservation);
    put_map(out, KEY(listed_reservation, attributes));
    put_str(out, "Reserve_Name", reservation->title ? reservation->title : "NULL");
    put_str(out, "Reserve_Owner", owner);
    put_str(out, "reserve_state", states[reservation->state].name);
    put_int(out, "reserve_substate", states[reservation->state].substate);
    put_time(out, "reserve_start", reservation->start);
    put_time(out, "reserve_end", reservation->end);
    put_int(out, "reserve_duration", reservation->end - reservation->start);
    if (reservation->shape) {
        put_str(out, "queue", reservation->name);
        put_props(out, "Resource_List", &reservation->shape->resources);
    }
    put_str(out, "resv_nodes", nodes);
    if (queue) {
        put_str(out, "Authorized_Users", object_value(queue, "acl_users"));
        put_str(out, "Authorized_Groups", object_value(queue, "acl_groups"));
        put_str(out, "Authorized_Hosts", object_value(queue, "acl_hosts"));
    }
    put_str(out, "server", server->name);
    put_time(out, "ctime", reservation->created);
    put_time(out, "mtime", reservation->created);
    put_int(out, "reserve_count", 1);
    put_str(out, "Submit_Host", reservation->host);
    put_end(out);
}

static void put_reservation(struct request *request, const struct reservation *reservation)
{
    AUTO_FREE char *id = reservation_id(request->server, reservation);
    BEGIN_PART(&request->reply, NULL, listed_reservation, {.id = id});
    put_attributes(request->server, reservation, &request->reply);
    put_end(&request->reply);
}

bool handle_reservation_status(struct request *request, struct error *err)
{
    const char *id = READ(reservations_request, request->body).id;
    const struct reservation *named = id ? find_named(request->server, id) : NULL;
    if (id && !(named && is_visible(request, named)))
        return fail_code(err, E_UNKNOWN_RESERVATION);
    if (named && named->denial) {
        PUT_FIELDS(&request->reply, reservations_reply, {.denial = named->denial});
        return true;
    }
    put_list(&request->reply, KEY(reservations_reply, reservations));
    table_each(each, request->server->reservations)
        if (id ? each == named : !each->denial && is_visible(request, each))
            put_reservation(request, each);
    put_end(&request->reply);
    return true;
}

bool handle_reservation_delete(struct request *request, struct error *err)
{
    const char *id = READ(unreserve_request, request->body).id;
    struct reservation *reservation = find_named(request->server, id);
    if (!reservation || reservation->denial)
        return fail_with(err, E_UNKNOWN_RESERVATION, " %.80s%s%s", id, strchr(id, '.') ? "" : ".",
                         strchr(id, '.') ? "" : request->server->name);
    if (!may_delete(request, reservation))
        return fail_with(err, E_UNAUTHORIZED,
                         "(only its owner, an operator or a manager may delete it) %s.%s",
                         reservation->name, request->server->name);
    AUTO_FREE char *by = identity_format(request->user);
    reservation_delete(request->server, reservation, by);
    return true;
}
