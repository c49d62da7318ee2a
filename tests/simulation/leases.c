#include "tests/simulation/leases.h"

#include <sys/param.h>

#include "tests/simulation/shepherds.h"

enum {
    RENEWALS_PER_LEASE = 3 /* fewer than an agent makes, to leave the steps to jobs */
};

static struct lease {
    int64_t end_ms; /* 0 for none */
    int64_t asked_ms, ask_again_ms;
    bool granted; /* on this connection */
} leases[NODE_COUNT];

struct lease_state lease_question(int node)
{
    struct lease *lease = &leases[node];
    lease->asked_ms = world.now_ms;
    lease->ask_again_ms = 0;
    int64_t left = lease->end_ms ? MAX((lease->end_ms - world.now_ms + 999) / 1000, 1) : 0;
    return (struct lease_state){GIVEN(left)};
}

void lease_server_said(int node, const struct message *message)
{
    struct lease *lease = &leases[node];
    if (!lease->asked_ms && IS_MESSAGE(message, lease_changed))
        lease->ask_again_ms = world.now_ms;
    if (!lease->asked_ms || !IS_MESSAGE(message, lease_grant))
        return;
    int64_t length_ms = READ(lease_grant, message->body).seconds * 1000;
    int64_t pause_ms = lease->end_ms ? length_ms / RENEWALS_PER_LEASE : 0;
    *lease = length_ms
                 ? (struct lease){lease->asked_ms + length_ms, 0, world.now_ms + pause_ms, true}
                 : (struct lease){0};
    truth_node_welcomed(node);
}

bool lease_renew(int node, struct connection *connection)
{
    AUTO_WRITER struct writer out = {0};
    if (!leases[node].ask_again_ms || world.now_ms < leases[node].ask_again_ms)
        return false;
    PUT_MESSAGE(&out, lease_ask, {lease_question(node)});
    connection_send(connection, &out);
    return true;
}

void lease_connection_lost(int node)
{
    leases[node] = (struct lease){.end_ms = leases[node].end_ms};
}

void lease_node_rebooted(int node)
{
    leases[node] = (struct lease){0};
}

void leases_expire(void)
{
    for (int node = 0; node < NODE_COUNT; node++) {
        if (!leases[node].end_ms || world.now_ms < leases[node].end_ms)
            continue;
        shepherds_lose_lease(node);
        truth_node_lost_runs(node);
    }
}

void leases_skip(int64_t length_ms)
{
    for (struct lease *lease = leases; lease < leases + NODE_COUNT; lease++) {
        if (!lease->granted || !lease->ask_again_ms)
            continue;
        lease->end_ms += length_ms;
        lease->ask_again_ms += length_ms;
    }
}
