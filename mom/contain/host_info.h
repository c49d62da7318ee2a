/* The agent's part in containment: it finds out once what the host can enforce, and leaves that in
 * the node's folder for its shepherds. */
#pragma once

#include "common/base/props.h"
#include "mom/contain/hardware.h"
#include "mom/messages.h"

/* What is enforced and how, for pbsnodes, which the caller frees. Forks, so it
 * must come before any thread or event loop. */
char *host_info_gather(const struct hardware *hardware, const props *offer);

/* Fills `info` with what was left there, and gives the message that holds it; or NULL. */
struct message *host_info_read(struct host_info *info);
