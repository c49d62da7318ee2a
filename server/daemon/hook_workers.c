/* Starts a worker for hooks when the core asks. It ends when its socket closes, and the loop
 * reaps it. */
#include <errno.h>
#include <sys/socket.h>

#include "common/io.h"
#include "common/log.h"
#include "server/daemon/daemon.h"
#include "server/daemon/spawn.h"

enum {
    WORKER_FD = 3
};

void hook_worker_start(struct daemon *daemon)
{
    AUTO_FREE char *path = xasprintf("%s/pbs_hook_worker", daemon->programs);
    int ends[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 ||
        spawn_with((char *[]){path, ".", NULL}, ends[1], WORKER_FD) < 0)
        log_line("cannot start %s: %s", path, strerror(errno));
    close_indirect(&ends[1]);
    /* The core learns of a failure as of a worker that left before it was ready. */
    if (ends[0] >= 0)
        connection_open(daemon, ends[0], PEER_HOOK_WORKER, NULL, NULL, NULL);
    else
        server_disconnect(daemon->server,
                          server_connect(daemon->server, PEER_HOOK_WORKER, NULL, NULL));
}
