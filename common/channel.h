/* Frames over a non-blocking stream on a libev loop. Programs that use it ignore SIGPIPE. */
#pragma once

#include <ev.h>

#include "common/wire.h"

struct channel;

struct channel_handlers {
    /* The handler owns the message. */
    void (*message)(void *context, struct message *message);

    /* The peer left, with `err` NULL, or sent something bad. Nothing more arrives; the handler
     * should call channel_close. */
    void (*closed)(void *context, const struct error *err);
};

/* Takes the descriptor. `handlers` must outlive the channel. */
struct channel *channel_open(struct ev_loop *loop, int fd, const struct channel_handlers *handlers,
                             void *context);

/* Drops what is unsent. Safe inside a handler, and for NULL. */
void channel_close(struct channel *channel);

/* Sends whole frames, or keeps what the socket has no room for. Never calls a handler. */
void channel_send(struct channel *channel, struct bytes frames);

size_t channel_unsent(const struct channel *channel);

/* From now on, reads nothing while anything is unsent: a peer that asks and never listens then
 * costs one reply's memory. */
void channel_throttle(struct channel *channel);
