/* Carries many streams of bytes, and heartbeats, over the channel between an agent and the server.
 * Each end of a stream is a Unix socket. docs/protocol.md describes the frames. */
#pragma once

#include "common/channel.h"

enum trunk_side {
    TRUNK_AGENT = 1,
    TRUNK_SERVER = 2,
};

struct trunk_handlers {
    /* The other side has opened a stream. The handler owns `fd`, which is blocking. */
    void (*stream)(void *context, int fd, const wire_value *header);

    /* Nothing has arrived for seconds. The handler should close the trunk. */
    void (*silent)(void *context, const struct error *err);
};

struct trunk;

/* The channel and `handlers` must outlive the trunk. */
struct trunk *trunk_open(struct ev_loop *loop, struct channel *channel, enum trunk_side side,
                         const struct trunk_handlers *handlers, void *context);

/* Ends every stream. Safe for NULL. */
void trunk_close(struct trunk *trunk);

/* Takes the socket, and joins it to a new one on the other side. `header` is an encoded map.
 * `*tally`, unless that is NULL, is one higher for as long as the stream lasts. */
void trunk_add(struct trunk *trunk, int fd, struct bytes header, size_t *tally);

/* False if what waits on the channel is out of date, as the server has given up on this process.
 * An agent asks before each message: it can be frozen between two, and no timer counts sleep. */
bool trunk_is_current(const struct trunk *trunk, struct error *err);

/* Whether a message from the channel is one for trunk_receive. */
bool trunk_carries(const struct message *message);

/* False if the other side has broken the rules, or given up on this one. */
bool trunk_receive(struct trunk *trunk, const struct message *message, struct error *err);
