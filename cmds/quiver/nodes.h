/* The nodes whose agents run on this host. */
#pragma once

#include "cmds/quiver/link.h"
#include "cmds/quiver/node_spec.h"

node_specs nodes_remembered(void);

/* Adds `given` to the remembered nodes and to the server's, and forgets those that the server no
 * longer has. Stops the agent of each node that went or changed. Gives the nodes that remain. */
node_specs nodes_update(const struct home *home, struct link *link, const node_specs *given);

void nodes_stop_agent(const struct home *home, const char *node);

/* For a joined host: stops the agents that it had, and remembers these nodes instead. */
void nodes_replace(const struct home *home, const node_specs *nodes);
