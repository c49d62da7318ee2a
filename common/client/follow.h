/* Following the server's events. docs/protocol/events.md has the rules. */
#pragma once

#include "common/client/client.h"
#include "common/proto/events.h"

enum follow_result {
    FOLLOW_OK,
    FOLLOW_LIST_AFRESH, /* list what is of interest, and then call again */
    FOLLOW_FAILED,
};

/* Calls `visit` with each of the next events, and moves `from` past them. With `wait` it waits for
 * one without limit, also through a restart. Begin with a `from` of 0, which gives
 * FOLLOW_LIST_AFRESH, as does a number whose events the server has not kept. */
enum follow_result events_follow(struct client *client, struct follow_request *asked,
                                 void (*visit)(void *context, const struct followed_event *event),
                                 void *context, struct error *err);
