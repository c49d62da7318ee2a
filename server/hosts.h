/* Other hosts: inviting them, letting them join, and knowing them again. */
#pragma once

#include "server/node.h"
#include "server/request.h"

bool handle_invite(struct request *request, struct error *err);

/* For whatever is not an agent.hello from a peer that has come over the network. Only a request
 * to join is answered, and the connection ends either way. */
void hosts_receive(struct server *server, struct peer *peer, const struct message *message);

/* Whether the peer may be the agent of the node of this name. `node` is NULL if there is none. */
bool hosts_check_agent(const struct server *server, const struct identity *peer, const char *name,
                       const struct node *node, struct error *err);

/* Sends a joined node's agent a new certificate. */
void hosts_renew(struct server *server, struct peer *agent);
