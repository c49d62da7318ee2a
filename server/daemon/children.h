/* The scheduler, the checker and the hooks' workers. Each has one socket to the server, and ends
 * when that closes. */
#pragma once

#include "server/daemon/daemon.h"

/* Runs the scheduler and the checker, and starts them again. */
void children_start(struct daemon *daemon);

void hook_worker_start(struct daemon *daemon);

/* Their connections must be closed first. */
void children_stop(struct daemon *daemon);
