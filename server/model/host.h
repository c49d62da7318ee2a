/* A host: the server's side of one agent, with its certificate, boot id and lease. Jobs are placed
 * on its vnodes. It is named after the first of them, and is stored in that one's record. */
#pragma once

#include "common/base/table.h"
#include "server/model/run.h"

struct host_after_restore {
    bool awaited; /* it has not reported since the restore */
    bool is_new;  /* its latest hello was its first; not stored */
    VEC(struct run_key) strays;
};

struct host_liveness {
    /* The longest, in seconds, that its jobs may go on after a grant; 0 for no bound. It is stored,
     * and is what counts: a host that is cut off never hears of a new node_lease. */
    int64_t lease;

    int64_t granted_ms, fence_from_ms;
    int64_t fencing; /* the serial number of the command that is at work on it, or 0 */
    bool fence_failed;
    bool expected; /* it has not connected since the server began to listen */
};

struct host {
    const char *name;           /* interned */
    VEC(struct vnode *) vnodes; /* an agent offers exactly one */
    props reported; /* by its agent: pcpus, Mom, pbs_version and resources_available.* */
    props trust;    /* if it was invited: see server/agents/joining.c */

    struct peer *agent;
    bool leaving; /* it is shutting down */
    bool warns;   /* its agent knows -W signal */
    const char *boot_id;
    int64_t hello_uptime_ms; /* of the latest hello in that boot */
    struct host_liveness liveness;
    struct host_after_restore restore;
    UT_hash_handle hh;
};

struct host *host_find(const struct server *server, const char *name);
struct host *host_create(struct config *config, const char *name);
void host_free(struct config *config, struct host *host);

/* What the host calls itself, or NULL if its agent has never connected. */
const char *host_own_name(const struct host *host);

/* Whether it is another host than the server's, with a certificate. */
bool host_has_joined(const struct host *host);

/* The name by which the host's users are known. */
const char *host_certified_name(const struct server *server, const struct host *host);

/* Whether a value that the host sends counts. A joined host that could name itself would draw the
 * jobs that ask for another. `name` is that of an attribute. */
bool host_may_report(const struct host *host, const char *name);

/* Whether it only runs commands and receives output. */
bool host_is_login(const struct host *host);

/* Whether its agent is connected, and it is not shutting down. */
bool host_is_up(const struct host *host);

/* Whether the part has not ended, and its host's agent is away. */
bool run_host_is_silent(const struct server *server, const struct run_host *part);

/* Whether the host of this name has joined with this key, and neither left nor joined anew. */
bool server_trusts_host(const struct server *server, const char *name, const char *key);
