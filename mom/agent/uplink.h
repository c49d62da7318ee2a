/* The agent's connection to the server, made again whenever it breaks or falls silent. On a joined
 * host it runs over TLS, carries that host's commands, and keeps its certificate fresh. */
#pragma once

#include <ev.h>

#include "common/base/wire.h"
#include "common/net/conf.h"

struct uplink_handlers {
    void (*connected)(void *context);

    /* Owns the message. */
    void (*message)(void *context, struct message *message);
    void (*left)(void *context);

    /* Owns `fd`, this end of a stream. */
    void (*stream)(void *context, int fd, const wire_value *header);
};

struct uplink;

/* `conf` and `handlers` must outlive it. */
struct uplink *uplink_open(struct ev_loop *loop, const struct conf *conf,
                           const struct uplink_handlers *handlers, void *context);
void uplink_close(struct uplink *uplink);

/* Between connections, the frames are dropped. */
void uplink_send(struct uplink *uplink, struct bytes frames);

/* The same, by channel_send_unhurried. */
void uplink_send_unhurried(struct uplink *uplink, struct bytes frames);

/* The server's answer to the hello has been dealt with, perhaps by uplink_refused. */
void uplink_welcomed(struct uplink *uplink);

/* Hangs up, and tries again after a pause. */
void uplink_refused(struct uplink *uplink, const char *reason);
