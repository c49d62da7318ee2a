/* Where the server listens for other hosts, as the home remembers it. */
#pragma once

#include "cmds/quiver/home.h"

/* `given` is what --listen gave, or NULL. Ends the command if it is malformed. */
void listen_check(const char *given);

/* The address to start the server with, or NULL. Stops a server that listens elsewhere. The caller
 * frees it. */
char *listen_choose(const struct home *home, const char *given);

/* Only once the server is up, so that an address that does not work is not kept. */
void listen_remember(const char *address);
