/* Silence proves nothing. The runs of a host that is down stay as they are until its agent reports,
 * or the host is dead: by an operator's word, by the site's fence_command, or because its lease has
 * run out. docs/failover.md describes the three. */
#pragma once

#include "server/model/vnode.h"
#include "server/store/effects.h"

struct liveness {
    int64_t listening_since_ms; /* 0 while agents could not get through */
    int64_t wake_ms;
    int64_t offered; /* the node_lease that agents were told of */
    int64_t fences_begun, fences_running;
    strings expired; /* the hosts whose leases have run out, until they are declared dead */
    struct work declaring;

    /* A server that begins to listen has all nodes down. Until their agents are back, a pass would
     * give away the slots of top jobs, and choose victims beside idle nodes. */
    size_t expected_hosts;
    int64_t gathering_until_ms; /* 0 once that wait is over */
};

/* `ask` is a lease.ask, or the `lease` of a hello. */
void liveness_grant_lease(struct server *server, struct host *host, const wire_value *ask);

/* Whether its jobs wait because the last fence_command failed. */
bool liveness_fence_fails(const struct host *host);

void liveness_agent_came(struct server *server, struct host *host);

/* Starts the wait for the host's lease to run out, and for its fencing. */
void liveness_agent_left(struct server *server, struct host *host);
void liveness_settings_changed(struct server *server);

/* Gives the time at which it is next due, or 0. */
int64_t liveness_collect(struct server *server, struct effects *effects);

/* Loses the host's runs. `cause` follows its name in a sentence. */
void host_declare_dead(struct server *server, struct host *host, const char *cause);

/* Says whether agents can get through. Their silence counts towards leases and fencing only from
 * the latest call with true, so it is also what to do when the clock has been set. */
void server_count_silence(struct server *server, bool listening);

/* The command has ended. Frees what `fence` holds. */
void server_fenced(struct server *server, struct fence *fence, bool succeeded);
