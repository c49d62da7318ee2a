/* The steps of `quiver up` that a joined host takes too. */
#pragma once

#include "cmds/quiver/daemon.h"
#include "cmds/quiver/node_spec.h"

void start_agent(const struct home *home, struct daemon *agent, const struct node_spec *node);

/* Prints the headline, and how to use the cluster. */
void announce(const struct home *home, const char *headline);
