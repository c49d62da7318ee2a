/* On the site's database, a server is one of perhaps several heads. One holds the lease and serves;
 * the others stand by. A head changes between the two by starting its program anew. */
#pragma once

#include "db/lease.h"

struct head {
    struct ev_loop *loop;
    const char *conninfo, *name, *host;
    const char *listen;  /* NULL if it admits no other hosts */
    const char *cluster; /* on a joined host, the fingerprint of the authority that it trusts */
    bool again;          /* it was started anew, and so waits out an outage of the database */
    const char *program;
    char **argv;
    int pid_file;

    struct db_holder own; /* set by head_await_turn */
};

/* head.c */

/* Returns if the lease may be taken now, and else stands by. */
void head_await_turn(struct head *head);
bool head_may_take(const struct head *head, const struct db_view *view);
_Noreturn void head_start_anew(const struct head *head);

/* standby.c: until the lease may be taken, keeps the accounting files up to date and passes this
 * host's commands on. */
_Noreturn void standby_run(const struct head *head);

/* forwarder.c: stands in for the server's socket on a standby's host. */

struct forwarder;

/* `news` gets NULL when commands go through, or else why they do not. */
struct forwarder *forwarder_create(const struct head *head,
                                   void (*news)(void *context, const char *trouble), void *context);

/* Connects, unless it is connected there or trying to. */
void forwarder_aim(struct forwarder *forwarder, const char *address);
