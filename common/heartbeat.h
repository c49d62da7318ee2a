/* Tells when the other end of a channel has gone silent. The server beats and the agent answers, so
 * that the server deals with many agents each time that it wakes. */
#pragma once

#include "common/channel.h"

struct heartbeat;

/* `silent` should close it. The channel must outlive it. */
struct heartbeat *heartbeat_open(struct ev_loop *loop, struct channel *channel, bool is_server,
                                 void (*silent)(void *context, const struct error *err),
                                 void *context);
void heartbeat_close(struct heartbeat *heartbeat);

/* A `beat` has arrived. */
void heartbeat_receive(struct heartbeat *heartbeat);
