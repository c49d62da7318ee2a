/* A server that waits for another's lease to run out. */
#pragma once

#include "cmds/quiver/daemon.h"

/* What the running server says of its wait, or NULL if it is no standby. The caller frees it. */
char *standby_news(const struct daemon *server);

/* Starts the server of a joined host, unless it runs. `listen` is NULL for what is remembered. */
void standby_up(const struct home *home, const char *listen);
