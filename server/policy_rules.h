/* What the attributes of scheduling policy demand of a change, beyond their types. */
#pragma once

#include "server/config_rules.h"

/* For the server, the scheduler and queues. The request may wait. */
bool check_policy(struct change *change, struct error *err);

/* Whether a limit, a formula, a key or a reservation still names a resource that is about to change
 * or go. */
bool check_policy_spares(struct server *server, const char *resource, struct error *err);
