/* Requests to a server that may still be starting. */
#pragma once

#include "cmds/cli/cli.h"
#include "cmds/quiver/daemon.h"

struct link {
    const struct daemon *server;
    struct client client; /* BEGIN_QUERY and BEGIN_CHANGE begin a request */
};

#define AUTO_LINK __attribute__((cleanup(link_close)))

struct link link_open(const struct daemon *server);
void link_close(struct link *link);

/* One try. */
bool link_connect(struct link *link);

/* Sends the request, waiting for the server to listen if need be, and keeps a private database up
 * until the reply has come. NULL, with `err`, for a refusal or if it is not as `expected`. */
struct message *link_call(struct link *link, const struct schema *expected, struct error *err);
