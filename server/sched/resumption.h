/* Resumes the runs that wait for room. The scheduler counts them as running, so only work that
 * outranks them can take their place. It gets one pass in which to do that. */
#pragma once

#include "server/model/event.h"
#include "server/model/server.h"

/* Looks at those that events have touched, before the scheduler hears of the changes. */
void resumption_review(struct server *server);

/* After a pass, which has seen the changes up to the `sync` of this number. */
void resumption_carry_out(struct server *server, int64_t synced);

/* Once the runs have been loaded. */
void resumption_open(struct server *server);

void resumption_on_event(struct server *server, const struct event *event);
