#include "cmds/quiver/link.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "cmds/quiver/database.h"
#include "common/base/io.h"
#include "common/net/unix_socket.h"

enum {
    REPLY_PATIENCE_S = 30,
    LOOK_EVERY_MS = 250,
};

struct link link_open(const struct daemon *server)
{
    signal(SIGPIPE, SIG_IGN);
    return (struct link){.server = server, .client = client_new()};
}

void link_close(struct link *link)
{
    client_close(&link->client);
}

/* The socket's name could have been pointed at one that the service account may not use. */
static int connect_to_server(const struct daemon *server)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    struct timeval limit = {.tv_sec = REPLY_PATIENCE_S};
    int fd = unix_connect(CONF_SOCKET_FOLDER, CONF_SERVER_SOCKET);
    if (fd >= 0 && getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
        peer.pid == server->pid &&
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit) == 0)
        return fd;
    close_indirect(&fd);
    return -1;
}

bool link_connect(struct link *link)
{
    if (link->client.fd < 0)
        link->client.fd = connect_to_server(link->server);
    return link->client.fd >= 0;
}

/* The server answers nothing while a commit waits, and its database may have died since it was
 * found running. Nobody else can start it meanwhile, since this command has locked the home. */
static bool await_reply(const struct link *link)
{
    struct pollfd reply = {.fd = link->client.fd, .events = POLLIN};
    for (int waited_ms = 0; waited_ms < REPLY_PATIENCE_S * 1000; waited_ms += LOOK_EVERY_MS) {
        if (poll(&reply, 1, LOOK_EVERY_MS) > 0)
            return true;
        database_up(link->server->home);
    }
    return false;
}

struct message *link_call(struct link *link, const struct schema *expected, struct error *err)
{
    struct client *client = &link->client;
    for (;; daemon_pause(link->server)) {
        if (link_connect(link))
            client_send_ahead(client);
        struct message *reply =
            client->fd >= 0 && await_reply(link) ? wire_receive(client->fd, err) : NULL;
        if (reply)
            return client_accept(client, reply, expected, err);
        close_indirect(&client->fd);
        client->fd = -1;
    }
}
