/* On the site's database, a server is one of perhaps several heads. One holds the lease and serves;
 * the others stand by. A head changes between the two by starting its program anew. */
#pragma once

#include "db/lease.h"

struct failover {
    struct ev_loop *loop;
    const char *conninfo, *name, *host;
    const char *listen;  /* NULL if it admits no other hosts */
    const char *cluster; /* on a joined host, the fingerprint of the authority that it trusts */
    bool again;          /* it was started anew, and so waits out an outage of the database */
    const char *program;
    char **argv;
    int pid_file;

    struct db_holder own; /* set by failover_prepare */
};

/* Reads the database. False if another server holds the lease. */
bool failover_prepare(struct failover *failover);
bool failover_may_take(const struct failover *failover, const struct db_view *view);

/* `news`, unless NULL, is its second line, for `quiver up` and `quiver status`. False and errno on
 * failure. */
bool failover_write_pid_file(const struct failover *failover, const char *news);

_Noreturn void failover_start_anew(const struct failover *failover);
