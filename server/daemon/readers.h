/* Runs the commands of server_dyn_res beside the loop, each in a process group of its own. That is
 * killed when the command ends, at its alarm, and when the server dies. What a command writes to
 * its standard error goes to the server's log. */
#pragma once

#include "server/daemon/daemon.h"
#include "server/store/effects.h"

/* Takes what the order holds. */
void reader_start(struct daemon *daemon, struct read_order order);

void readers_stop(struct daemon *daemon);
