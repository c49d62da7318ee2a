/* The frames that the programs of a node exchange, and keep in a run's record. */
#pragma once

#include "common/proto/agent.h"
#include "mom/run_key.h"

#define DESCRIPTION "mom/shepherd.def"
#include "common/proto/declare.h"

/* Checks a frame from the server, the agent, a shepherd, a subprocess or a record against the
 * description of its op, and logs what is wrong. */
bool message_is_sound(const struct message *message);

/* Whether it is a run's last report. */
bool is_outcome(const struct message *message);

void put_frame_copy(struct writer *out, const struct message *message);

static inline const char *or_empty(const char *text)
{
    return text ? text : "";
}
