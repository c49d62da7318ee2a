/* Keeps the node's lease running. A grant counts from when it was asked for, so no delay on its way
 * makes it outlast what the server believes. One question is open at a time. */
#pragma once

#include "mom/agent/uplink.h"

struct renewer {
    struct ev_loop *loop;
    struct uplink *uplink;
    int64_t asked_ms; /* 0 while no question is open */
    int64_t left;     /* as it was reported then */
    ev_timer timer;
};

void renewer_init(struct renewer *renewer, struct ev_loop *loop, struct uplink *uplink);

/* Adds the fields of a question to the open map or frame. */
void renewer_put_question(struct renewer *renewer, struct writer *out);

/* Ignores what is not about the lease. */
void renewer_server_said(struct renewer *renewer, const struct message *message);
