/* Frames over a non-blocking stream on a libev loop. Programs that use it ignore SIGPIPE. */
#pragma once

#include <ev.h>

#include "common/proto/schema.h"

struct channel;

struct channel_handlers {
    /* The handler owns the message. */
    void (*message)(void *context, struct message *message);

    /* The peer left, with `err` NULL, or sent something bad. Nothing more arrives; the handler
     * should call channel_close. */
    void (*closed)(void *context, const struct error *err);
};

/* What stands between a channel and its socket. `receive` and `transmit` behave as read and write
 * do on a non-blocking socket, and `receive` keeps nothing back that the socket would not announce.
 */
struct transport {
    ssize_t (*receive)(void *state, void *bytes, size_t size);
    ssize_t (*transmit)(void *state, const void *bytes, size_t size);
    void (*release)(void *state);
};

/* Takes the descriptor. `handlers` must outlive the channel. */
struct channel *channel_open(struct ev_loop *loop, int fd, const struct channel_handlers *handlers,
                             void *context);

/* For a channel that has just been opened. Takes `state`. */
void channel_use_transport(struct channel *channel, const struct transport *transport, void *state);

/* Drops what is unsent. Safe inside a handler, and for NULL. */
void channel_close(struct channel *channel);

/* Closes the channel but not its socket, which it gives. -1, with both closed, if bytes were still
 * on their way through it. */
int channel_detach(struct channel *channel);

/* Sends whole frames, or keeps what the socket has no room for. Never calls a handler. */
void channel_send(struct channel *channel, struct bytes frames);

/* For news that may be up to 3 seconds late, and that comes often: a send costs both ends far more
 * than a small frame does. After a quiet spell it leaves at once. Otherwise it leaves with the next
 * frames that are sent, and before them. */
void channel_send_unhurried(struct channel *channel, struct bytes frames);

/* As channel_send for one message, given as to PUT_MESSAGE. */
#define CHANNEL_SAY(channel, tag, ...)                                                             \
    channel_say(channel, SCHEMA(tag), (struct tag[]){__VA_ARGS__})

void channel_say(struct channel *channel, const struct schema *schema, const void *value);

size_t channel_unsent(const struct channel *channel);

/* How many bytes have arrived so far. */
uint64_t channel_received(const struct channel *channel);

/* `drained`, unless NULL, is called each time that a backlog has been sent. It may only send. */
void channel_when_drained(struct channel *channel, void (*drained)(void *context), void *context);

/* A throttled channel reads nothing while anything is unsent: a peer that asks and never listens
 * then costs one reply's memory. */
void channel_throttle(struct channel *channel, bool throttled);

/* `afford` is asked, with the context, about the size of each message before it is gathered. If it
 * declines, the channel ends. */
void channel_ask_first(struct channel *channel, bool (*afford)(void *context, size_t size));

/* From now on, the channel calls `readable` with the context instead of reading, once each time,
 * and waits for channel_read, which then hands over at most one message. */
void channel_pace(struct channel *channel, void (*readable)(void *context));

/* From now on, the caller watches the socket for input, and calls channel_read. */
void channel_leave_reading(struct channel *channel);
int channel_socket(const struct channel *channel);

/* From now on, a read takes only some dozens of short messages from a bare socket. */
void channel_read_little(struct channel *channel);

/* Reads a little, and calls the handlers. */
void channel_read(struct channel *channel);

/* Lowers the bound on a message that arrives. */
void channel_limit(struct channel *channel, size_t max_size);
