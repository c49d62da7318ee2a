/* What a host's agent says. The server stores what should be so, the agent reports what is, and
 * the two are reconciled on every connection. */
#pragma once

#include "server/model/vnode.h"
#include "server/store/outbox.h"

void agent_hello(struct server *server, struct peer *peer, const wire_value *body);
void agent_report(struct server *server, struct peer *agent, const struct message *message);

/* Parts a host from its agent, which is hung up on. */
void agent_detach(struct server *server, struct host *host);
