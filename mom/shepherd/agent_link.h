/* How a shepherd's reports reach the agent, whatever becomes of either: over a connection that is
 * made again when an agent returns, and through the run's record. */
#pragma once

#include <ev.h>

#include "mom/assignment.h"

struct agent_link;

/* Takes the assignment's descriptors. Breaks the loop once the run's outcome has
 * been acknowledged, or is safely on disk. */
struct agent_link *agent_link_open(struct ev_loop *loop, const struct assignment *assignment);
void agent_link_close(struct agent_link *link);

/* Until this is called, orders are dropped. The handler owns the message. */
void agent_link_on_order(struct agent_link *link,
                         void (*handle)(void *context, struct message *order), void *context);

/* The socket that came with a run.stream, for its handler to take; or -1. */
int agent_link_take_stream(struct agent_link *link);

/* Dropped while there is no agent. */
void agent_link_send(struct agent_link *link, const struct writer *frames);

/* Only adds them to the record. False and errno on failure. */
bool agent_link_record(struct agent_link *link, const struct writer *frames);

/* These two are recorded, and repeated to each new agent. */
void agent_link_report_start(struct agent_link *link, const struct writer *frame);
void agent_link_report_outcome(struct agent_link *link, const struct writer *frame);
