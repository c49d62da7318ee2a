/* A model of each node's lease: how its agent renews it, and what its shepherds do without one. */
#pragma once

#include "common/proto/agent.h"
#include "tests/simulation/network.h"

/* For a hello. */
struct lease_state lease_question(int node);
void lease_server_said(int node, const struct message *message);

/* False unless it is time to ask. */
bool lease_renew(int node, struct connection *connection);

void lease_connection_lost(int node);
void lease_node_rebooted(int node);

/* Must follow each move of the time: the server counts on shepherds being prompt in this. */
void leases_expire(void);

/* Nothing happens for so long but renewals. */
void leases_skip(int64_t length_ms);
