#include "cmds/quiver/link.h"

#include <signal.h>
#include <sys/socket.h>

#include "common/io.h"
#include "common/unix_socket.h"

enum {
    REPLY_PATIENCE_S = 30
};

struct link link_open(const struct daemon *server)
{
    signal(SIGPIPE, SIG_IGN);
    return (struct link){.server = server, .client = {.program = "quiver", .fd = -1}};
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

struct message *link_call(struct link *link)
{
    struct client *client = &link->client;
    struct error err;
    frame_end(&client->request);
    struct bytes request = writer_bytes(&client->request);
    for (;; daemon_pause(link->server)) {
        bool sent = link_connect(link) && write_all(client->fd, request.data, request.size);
        struct message *reply = sent ? wire_receive(client->fd, &err) : NULL;
        if (reply)
            return reply;
        close_indirect(&client->fd);
        client->fd = -1;
    }
}
