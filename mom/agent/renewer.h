/* Keeps the node's lease running. A grant counts from when it was asked for, so no delay on its way
 * makes it outlast what the server believes. One question is open at a time. */
#pragma once

#include "common/proto/agent.h"
#include "mom/agent/uplink.h"

struct renewer {
    struct ev_loop *loop;
    struct uplink *uplink;
    int64_t asked_ms; /* 0 while no question is open */
    int64_t left;     /* as it was reported then */
    ev_timer timer;
};

void renewer_init(struct renewer *renewer, struct ev_loop *loop, struct uplink *uplink);

/* Opens a question, which the caller sends. */
struct lease_state renewer_question(struct renewer *renewer);

/* Ignores what is not about the lease. */
void renewer_server_said(struct renewer *renewer, const struct message *message);
