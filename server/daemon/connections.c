#include "server/daemon/connections.h"

#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/callers.h"
#include "common/net/conf.h"
#include "common/net/stream_mux.h"
#include "common/pbs/accounts.h"
#include "common/proto/hosts.h"
#include "common/proto/requests.h"
#include "server/core.h"
#include "server/daemon/fair_queue.h"
#include "server/daemon/ready_list.h"
#include "server/daemon/user_limits.h"
#include "server/request/request.h"

struct connection {
    struct daemon *daemon;
    struct channel *channel;
    struct stream_mux *mux; /* an agent's */
    struct peer *peer;
    struct claim claim;
    struct turn turn;              /* an ordinary user's */
    struct ready_list *ready_list; /* an agent's or the scheduler's */
    bool readable, resumable;      /* what it waits in line for */
    size_t request_footprint;      /* of what awaits its reply */
    char *certified_host;          /* NULL unless the peer has shown a certificate */
    char *standby_host;            /* NULL unless the peer is a standby */
    uid_t standby_uid;
    bool is_client; /* or was, before it became an agent */
    bool closing;   /* once the deliveries in hand are made */
    void (*closed)(void *context);
    void *context;
    bool on_probation; /* `closed` is due as soon as it is an agent's */
    struct connection *prev, *next;
};

void connection_close(struct connection *connection)
{
    server_disconnect(connection->daemon->server, connection->peer);
    claim_close(&connection->claim);
    turn_leave(&connection->turn);
    if (connection->ready_list)
        ready_list_remove(connection->ready_list, connection->channel);
    stream_mux_close(connection->mux);
    channel_close(connection->channel);
    DL_DELETE(connection->daemon->connections, connection);
    if (connection->closed)
        connection->closed(connection->context);
    free(connection->certified_host);
    free(connection->standby_host);
    free(connection);
}

struct channel *connection_channel(const struct connection *connection)
{
    return connection->channel;
}

static void on_closed(void *context, const struct error *err)
{
    const char *host = ((struct connection *)context)->certified_host;
    if (err && host)
        log_line("closing a connection with %s: %s", host, err->text);
    else if (err)
        log_sparingly("closing a connection: %s", err->text);
    connection_close(context);
}

/* A standby's users have the rights of the server's own host, and its account is the server's. */
static void naturalize(const struct connection *standby, struct identity *identity)
{
    identity->host = standby->standby_host;
    identity->origin = ORIGIN_LOCAL;
    if (identity->uid == standby->standby_uid)
        identity->uid = geteuid();
    else if (identity->uid == geteuid())
        identity->uid = NOBODY_UID;
}

/* A joined host's agent vouches for a command's user. The host is the one in its certificate. */
static void on_stream(void *context, int fd, const wire_value *header)
{
    const struct connection *agent = context;
    struct error err;
    if (!schema_check(SCHEMA(relayed_user), header, &err)) {
        log_sparingly("closing a stream: %s", err.text);
        close(fd);
        return;
    }
    struct relayed_user relayed = READ(relayed_user, header);
    struct identity identity = {.uid = (uid_t)relayed.uid,
                                .user = relayed.user,
                                .group = relayed.group ? relayed.group : "",
                                .groups = relayed.groups ? relayed.groups : "",
                                .host = agent->certified_host,
                                .origin = ORIGIN_RELAYED};
    if (agent->standby_host)
        naturalize(agent, &identity);
    if (identity.host && (agent->standby_host || peer_is_agent(agent->peer)) &&
        agent->daemon->network)
        connection_open(agent->daemon, fd, PEER_CLIENT, &identity, NULL, NULL);
    else
        close(fd);
}

static void tell_addresses(const struct connection *connection)
{
    const strings *addresses = &connection->daemon->addresses;
    AUTO_WRITER struct writer out = {0};
    if (addresses->count < 2 || !connection->certified_host || !peer_is_agent(connection->peer))
        return;
    put_strings(BEGIN_MESSAGE(&out, host_servers, {}), KEY(host_servers, addresses), addresses);
    frame_end(&out);
    channel_send(connection->channel, writer_bytes(&out));
}

static void open_mux(struct connection *connection)
{
    static const struct stream_mux_handlers handlers = {on_stream, on_closed};
    connection->mux = stream_mux_open(connection->daemon->loop, connection->channel,
                                      STREAM_MUX_SERVER, &handlers, connection);
    if (connection->on_probation) {
        connection->closed(connection->context);
        connection->closed = NULL;
    }
}

static void become_standby(struct connection *connection, struct standby_hello hello)
{
    struct daemon *daemon = connection->daemon;
    connection->standby_host = xstrdup(hello.host);
    connection->standby_uid = (uid_t)hello.uid;
    log_line("%s stands by", connection->standby_host);
    open_mux(connection);
    if (!*hello.address || strings_contain(&daemon->addresses, hello.address))
        return;
    vec_push(&daemon->addresses, xstrdup(hello.address));
    for (const struct connection *other = daemon->connections; other; other = other->next)
        tell_addresses(other);
}

static void read_in_turns(struct connection *connection, struct ready_list *list)
{
    connection->ready_list = list;
    ready_list_add(list, connection->channel);
}

static void on_message(void *context, struct message *message)
{
    struct connection *connection = context;
    struct error err;
    if (connection->mux && stream_mux_carries(message)) {
        if (!stream_mux_receive(connection->mux, message, &err))
            on_closed(connection, &err);
        message_free(message);
        return;
    }
    if (!connection->mux && text_equal(connection->certified_host, STANDBY_NAME)) {
        if (schema_check(SCHEMA(standby_hello), message->body, &err))
            become_standby(connection, READ(standby_hello, message->body));
        else
            on_closed(connection, &err);
        message_free(message);
        return;
    }
    server_receive(connection->daemon->server, connection->peer, message);
    if (!connection->mux && peer_is_agent(connection->peer)) {
        open_mux(connection);
        tell_addresses(connection);
        read_in_turns(connection, connection->daemon->ready_agents);
    }
}

static bool can_afford(void *context, size_t size)
{
    struct connection *connection = context;
    return claim_resize(&connection->claim, connection->request_footprint + size);
}

static void on_reply_read(void *context)
{
    can_afford(context, 0);
}

static void on_readable(void *context)
{
    struct connection *connection = context;
    connection->readable = true;
    turn_ask(&connection->turn, false);
}

static void request_has_run(struct connection *connection)
{
    turn_count_bytes(&connection->turn, peer_take_load(connection->peer));
    turn_set_consulting(&connection->turn, peer_consults(connection->peer));
}

static void on_request(void *context, struct message *message)
{
    struct connection *connection = context;
    if (!can_afford(connection, message->footprint)) {
        message_free(message);
        on_closed(connection, &(struct error){E_NO_RESOURCES, "its user has too much under way"});
        return;
    }
    connection->request_footprint += message->footprint;
    server_receive(connection->daemon->server, connection->peer, message);
    request_has_run(connection);
}

/* Reading comes first, since the command may have gone. */
static void take_turn(void *context)
{
    struct connection *connection = context;
    if (connection->readable) {
        connection->readable = false;
        if (connection->resumable)
            turn_ask(&connection->turn, true);
        channel_read(connection->channel);
        return;
    }
    connection->resumable = false;
    server_resume(connection->peer);
    request_has_run(connection);
}

void connection_resume(struct connection *connection)
{
    if (!connection->turn.line) {
        server_resume(connection->peer);
        return;
    }
    connection->resumable = true;
    turn_set_consulting(&connection->turn, false);
    turn_ask(&connection->turn, true);
}

/* The server's own account, and root on its host, who runs agents, have no limits. */
static bool is_limited(enum peer_kind kind, const struct identity *identity)
{
    return kind == PEER_CLIENT &&
           (identity->origin == ORIGIN_RELAYED ||
            (identity->origin == ORIGIN_LOCAL && identity->uid != 0 && identity->uid != geteuid()));
}

static void turn_away(int fd)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    error_set(&err, E_NO_RESOURCES, error_phrase(E_NO_RESOURCES),
              ": you have %d connections to the server already", ALLOWED_CONNECTIONS);
    put_error(BEGIN_MESSAGE(&out, reply_message, {}), &err);
    frame_end(&out);
    wire_send(fd, &out, &err);
    close(fd);
}

struct connection *connection_open(struct daemon *daemon, int fd, enum peer_kind kind,
                                   const struct identity *identity, void (*closed)(void *context),
                                   void *context)
{
    static const struct channel_handlers trusted = {on_message, on_closed},
                                         limited = {on_request, on_closed};
    struct claim claim = {0};
    if (is_limited(kind, identity) && !claim_open(&daemon->user_limits, identity, &claim)) {
        turn_away(fd);
        return NULL;
    }
    struct connection *connection = NEW(struct connection);
    *connection =
        (struct connection){.daemon = daemon, .claim = claim, .closed = closed, .context = context};
    connection->channel =
        channel_open(daemon->loop, fd, claim.limits ? &limited : &trusted, connection);
    if (claim.limits) {
        turn_join(daemon->fair_queue, &connection->turn, identity->user ? identity->user : "",
                  take_turn, connection);
        channel_pace(connection->channel, on_readable);
        channel_ask_first(connection->channel, can_afford);
        channel_when_drained(connection->channel, on_reply_read, connection);
    }
    connection->peer = server_connect(daemon->server, kind, identity, connection);
    /* Not the children: they block while they write, and so must always be read. */
    if (kind == PEER_CLIENT)
        channel_throttle(connection->channel, true);
    if (kind == PEER_SCHEDULER) {
        read_in_turns(connection, daemon->ready_scheduler);
        channel_read_little(connection->channel); /* it may send a thousand plans at once */
    }
    if (identity && identity->origin == ORIGIN_CERTIFIED)
        connection->certified_host = xstrdup(identity->host);
    connection->is_client = kind == PEER_CLIENT;
    DL_APPEND(daemon->connections, connection);
    return connection;
}

static void on_caller(void *context, int fd, struct caller *caller)
{
    struct daemon *daemon = context;
    struct identity identity = {.uid = caller->uid,
                                .user = caller->user,
                                .group = caller->group,
                                .groups = caller->groups,
                                .host = daemon->host};
    connection_open(daemon, fd, PEER_CLIENT, &identity, NULL, NULL);
}

void connections_listen(struct daemon *daemon, bool listening)
{
    if (daemon->callers)
        callers_destroy(daemon->callers);
    daemon->callers = listening ? callers_create(daemon->loop, on_caller, daemon) : NULL;
    if (listening && !callers_listen(daemon->callers, CONF_SOCKET_FOLDER))
        log_fatal("cannot listen on " CONF_SOCKET_FOLDER "/" CONF_SERVER_SOCKET ": %s",
                  strerror(errno));
}

struct channel *connection_on_probation(struct connection *connection, void (*over)(void *context),
                                        void *context)
{
    connection->closed = over;
    connection->context = context;
    connection->on_probation = true;
    return connection->channel;
}

static void become_stream(struct connection *connection, const struct connection *agent,
                          const struct buf *header)
{
    int fd = channel_detach(connection->channel);
    connection->channel = NULL;
    size_t *streams = claim_streams(&connection->claim);
    if (streams && *streams >= ALLOWED_STREAMS)
        close_indirect(&fd);
    else if (fd >= 0)
        stream_mux_add(agent->mux, fd, (struct bytes){header->data, header->size}, streams);
}

/* False if the connection must be closed. */
static bool deliver(struct connection *connection, struct delivery *delivery)
{
    channel_send(connection->channel,
                 (struct bytes){buf_text(&delivery->frames), delivery->frames.size});
    connection->request_footprint = 0;
    bool affordable = can_afford(connection, channel_unsent(connection->channel));
    if (delivery->stream_link)
        become_stream(connection, delivery->stream_link, &delivery->stream_header);
    return affordable && !delivery->hang_up;
}

bool connections_deliver(struct effects *effects)
{
    VEC(struct connection *) closing = {0};
    vec_each(delivery, &effects->deliveries) {
        struct connection *connection = delivery->link;
        if (!connection->closing && !deliver(connection, delivery)) {
            connection->closing = true;
            vec_push(&closing, connection);
        }
        buf_free(&delivery->frames);
        buf_free(&delivery->stream_header);
    }
    /* Only now, since any delivery may name a connection that an earlier one has ended. */
    vec_each(connection, &closing)
        connection_close(*connection);
    bool closed_any = closing.count > 0;
    vec_free(&closing);
    return closed_any;
}

void connections_close_clients(struct daemon *daemon)
{
    struct connection *connection = NULL, *next = NULL;
    DL_FOREACH_SAFE(daemon->connections, connection, next)
        if (connection->is_client)
            connection_close(connection);
}

void connections_close(struct daemon *daemon)
{
    struct connection *connection = NULL, *next = NULL;
    DL_FOREACH_SAFE(daemon->connections, connection, next)
        connection_close(connection);
    user_limits_free(&daemon->user_limits);
}
