/* Joins each open socket to its peer in the core. */
#include <unistd.h>
#include <utlist.h>

#include "common/log.h"
#include "common/trunk.h"
#include "server/daemon/daemon.h"

struct connection {
    struct daemon *daemon;
    struct channel *channel;
    struct trunk *trunk; /* an agent's */
    struct peer *peer;
    void (*closed)(void *context);
    void *context;
    struct connection *prev, *next;
};

static void connection_close(struct connection *connection)
{
    server_disconnect(connection->daemon->server, connection->peer);
    trunk_close(connection->trunk);
    channel_close(connection->channel);
    DL_DELETE(connection->daemon->connections, connection);
    if (connection->closed)
        connection->closed(connection->context);
    free(connection);
}

static void on_closed(void *context, const struct error *err)
{
    if (err)
        log_line("closing a connection: %s", err->text);
    connection_close(context);
}

static void on_stream(UNUSED void *context, int fd, UNUSED const wire_value *header)
{
    close(fd);
}

static void on_message(void *context, struct message *message)
{
    static const struct trunk_handlers handlers = {on_stream, on_closed};
    struct connection *connection = context;
    struct error err;
    if (connection->trunk && trunk_carries(message)) {
        if (!trunk_receive(connection->trunk, message, &err))
            on_closed(connection, &err);
        message_free(message);
        return;
    }
    server_receive(connection->daemon->server, connection->peer, message);
    if (!connection->trunk && peer_is_agent(connection->peer))
        connection->trunk = trunk_open(connection->daemon->loop, connection->channel, TRUNK_SERVER,
                                       &handlers, connection);
}

void connection_open(struct daemon *daemon, int fd, enum peer_kind kind,
                     const struct identity *identity, void (*closed)(void *context), void *context)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    struct connection *connection = NEW(struct connection);
    *connection = (struct connection){.daemon = daemon, .closed = closed, .context = context};
    connection->channel = channel_open(daemon->loop, fd, &handlers, connection);
    connection->peer = server_connect(daemon->server, kind, identity, connection);
    /* Not the children: they block while they write, and so must always be read. */
    if (kind == PEER_CLIENT)
        channel_throttle(connection->channel, true);
    DL_APPEND(daemon->connections, connection);
}

static void become_stream(struct connection *connection, const struct connection *agent,
                          struct buf *header)
{
    int fd = channel_detach(connection->channel);
    connection->channel = NULL;
    if (fd >= 0)
        trunk_add(agent->trunk, fd, (struct bytes){header->data, header->size});
    buf_free(header);
}

void connection_deliver(struct delivery *delivery)
{
    struct connection *connection = delivery->link;
    channel_send(connection->channel,
                 (struct bytes){buf_text(&delivery->frames), delivery->frames.size});
    buf_free(&delivery->frames);
    if (delivery->stream_link)
        become_stream(connection, delivery->stream_link, &delivery->stream_header);
    if (delivery->hang_up)
        connection_close(connection);
}

void connections_close(struct daemon *daemon)
{
    struct connection *connection = NULL, *next = NULL;
    DL_FOREACH_SAFE(daemon->connections, connection, next)
        connection_close(connection);
}
