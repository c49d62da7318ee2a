/* Watches the server's children, names one that is stuck, and kills it so that it is replaced.
 *
 * A child is stuck if it is stopped, or if it leaves input unread while it neither runs nor waits
 * for a cpu. One that uses the cpu is only busy, and is given far longer. */
#pragma once

#include "server/daemon/daemon.h"
#include "server/store/effects.h"

/* Opens the connection to a child, and watches the child until it ends. `title` begins a sentence,
 * and must last. `gone`, which may be NULL, gets its wait status once both the process and the
 * connection have ended. */
void stalls_connect(struct daemon *daemon, const char *title, pid_t pid, int fd,
                    enum peer_kind kind, void (*gone)(void *context, int status), void *context);

/* Their connections must be closed first. It calls no `gone`. */
void stalls_forget_all(struct daemon *daemon);
