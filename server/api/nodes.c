/* Requests about nodes: inviting a host, declaring a node dead, and trying a filter. */
#include <inttypes.h>
#include <strings.h>

#include "common/base/log.h"
#include "common/net/certificate.h"
#include "common/net/invitation.h"
#include "common/proto/hosts.h"
#include "server/agents/liveness.h"
#include "server/api/config_rules.h"
#include "server/api/handlers.h"
#include "server/model/config.h"
#include "server/request/access.h"
#include "server/request/pending_call.h"
#include "server/sched/mirror.h"
#include "server/sched/questions.h"

enum {
    MAX_LIFETIME = 366 * 24 * 60 * 60,
};

static bool check_invited(struct request *request, struct invited_host invited, struct error *err)
{
    const struct server *server = request->server;
    const char *name = invited.name;
    const struct host *host = host_find(server, name);
    if (strlen(invited.secret) != INVITATION_SECRET_SIZE)
        return fail_with(err, E_PROTOCOL, ": an invitation lacks its secret");
    if (strlen(name) > CERTIFICATE_MAX_NAME)
        return fail_with(err, E_BAD_VALUE, ": a host's name has at most %d characters",
                         CERTIFICATE_MAX_NAME);
    if (strcasecmp(name, server->host) == 0 || strcasecmp(name, server->name) == 0 ||
        strcasecmp(name, "localhost") == 0)
        return fail_with(err, E_BAD_HOST, ": %s is the server's own host", name);
    if (host && !host_has_joined(host) && (host->agent || host_has_runs(host)))
        return fail_with(err, E_NODE_EXISTS, ": %s is a node on the server's own host", name);
    return host || check_creation(
                       &(struct change){.request = request, .kind = KIND_NODE, .name = name}, err);
}

static void invite(struct server *server, struct invited_host invited, const char *expires,
                   bool login)
{
    const char *name = invited.name;
    struct host *host = host_find(server, name);
    AUTO_FREE char *hash = sha256_hex(invited.secret);
    if (!host)
        host = ((struct vnode *)object_put(server, KIND_NODE, name, &(props){0}))->host;
    props_set(&host->trust, "invitation", hash);
    props_set(&host->trust, "expires", expires);
    props_set(&host->trust, "used", NULL);
    props_set(&host->trust, "login", login ? "True" : NULL);
    host_changed(server, host);
}

bool handle_invite(struct request *request, struct error *err)
{
    struct server *server = request->server;
    struct host_invite asked = READ(host_invite, request->body);
    /* Not a mere manager: whoever joins a host can pose as any ordinary user there. */
    if (!identity_owns_cluster(server, request->user))
        return fail_with(err, E_UNAUTHORIZED, "(only root on the server's host may invite)");
    if (!server->authority)
        return fail_with(err, E_INVALID_REQUEST,
                         ": no other host can reach the server. Run `quiver up --listen "
                         "ADDRESS:PORT` first");
    if (asked.lifetime < 1 || asked.lifetime > MAX_LIFETIME)
        return fail_with(err, E_BAD_VALUE, ": a token lasts from a second to a year");
    wire_each(invited, as_list(asked.hosts))
        if (!check_invited(request, READ(invited_host, invited), err))
            return false;

    AUTO_FREE char *expires = xasprintf("%" PRId64, server_now(server) + asked.lifetime);
    AUTO_FREE char *fingerprint = key_fingerprint(server->authority->key);
    wire_each(invited, as_list(asked.hosts)) {
        invite(server, READ(invited_host, invited), expires, asked.login);
        log_line("invite host %s, by %s", READ(invited_host, invited).name, request->user->user);
    }
    PUT_FIELDS(&request->reply, host_invite_reply, {fingerprint, server->address, server->host});
    return true;
}

bool handle_node_dead(struct request *request, struct error *err)
{
    struct host *host = host_find(request->server, READ(node_dead_request, request->body).node);
    if (!host)
        return fail_code(err, E_UNKNOWN_NODE);
    if (host->agent)
        return fail_with(err, E_BAD_NODE_STATE, ": it is not dead, since its agent is connected");
    AUTO_FREE char *user = identity_format(request->user);
    AUTO_FREE char *cause = xasprintf("was declared dead by %s", user);
    host_declare_dead(request->server, host, cause);
    return true;
}

bool handle_node_filter(struct request *request, struct error *err)
{
    struct server *server = request->server;
    const char *filter = READ(filter_request, request->body).filter;
    const wire_value *answer = NULL;
    if (!filter_vet(request, filter, err) || request->waiting)
        return false;
    enum call_state state =
        question_look_up(request, "filter", SCHEMA(filter_answer), &answer, err);
    if (state == CALL_ANSWERED)
        put_value(&request->reply, KEY(filter_reply, nodes), READ(filter_answer, answer).nodes);
    if (state != CALL_NEW)
        return state == CALL_ANSWERED;
    if (!server->scheduler)
        return fail_with(err, E_SYSTEM, ": the scheduler is not running; try again");
    mirror_flush(server);
    PUT_MESSAGE(peer_writer(server, server->scheduler), filter_call,
                {{call_make(request, "filter", server->scheduler), request->user->user}, filter});
    return true;
}
