/* Joins each open socket to its peer in the core. */
#include <utlist.h>

#include "common/channel.h"
#include "common/log.h"
#include "server/daemon/daemon.h"

struct connection {
    struct daemon *daemon;
    struct channel *channel;
    struct peer *peer;
    void (*closed)(void *context);
    void *context;
    struct connection *prev, *next;
};

static void connection_close(struct connection *connection)
{
    server_disconnect(connection->daemon->server, connection->peer);
    channel_close(connection->channel);
    DL_DELETE(connection->daemon->connections, connection);
    if (connection->closed)
        connection->closed(connection->context);
    free(connection);
}

static void on_message(void *context, struct message *message)
{
    struct connection *connection = context;
    server_receive(connection->daemon->server, connection->peer, message);
}

static void on_closed(void *context, const struct error *err)
{
    if (err)
        log_line("closing a connection: %s", err->text);
    connection_close(context);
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
        channel_throttle(connection->channel);
    DL_APPEND(daemon->connections, connection);
}

void connection_deliver(struct delivery *delivery)
{
    struct connection *connection = delivery->link;
    channel_send(connection->channel,
                 (struct bytes){buf_text(&delivery->frames), delivery->frames.size});
    buf_free(&delivery->frames);
    if (delivery->hang_up)
        connection_close(connection);
}

void connections_close(struct daemon *daemon)
{
    struct connection *connection = NULL, *next = NULL;
    DL_FOREACH_SAFE(daemon->connections, connection, next)
        connection_close(connection);
}
