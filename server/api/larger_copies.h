/* Admits the larger copies that retries call for, as a request of the job's owner would be: past
 * hooks, limits and budgets. A job's runs take turns, so that subjobs share one copy. Nothing here
 * is stored: a new server finds the runs that wait (run_awaits_growth). */
#pragma once

#include "server/model/event.h"
#include "server/model/server.h"

void larger_copies_on_event(struct server *server, const struct event *event);
void larger_copies_open(struct server *server);

/* Takes up those that had to wait for a daemon. Gives when to call it again, or 0. */
int64_t larger_copies_tick(struct server *server);

/* Call it after slices_clear. */
void larger_copies_free(struct server *server);
