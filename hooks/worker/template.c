#include "hooks/worker/template.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "hooks/confine.h"

bool template_begin(void)
{
    int listens = 0;
    struct ucred maker = {0};
    getsockopt(SERVER_SOCKET, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    if (!listens)
        return false;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    getsockopt(SERVER_SOCKET, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker});
    if (getppid() != maker.pid)
        _exit(0);
    return true;
}

/* A caller for whom there is no copy finds its socket closed, and starts a worker itself. */
void template_await_caller(void)
{
    fcntl(SERVER_SOCKET, F_SETFL, 0);
    signal(SIGCHLD, SIG_IGN);
    for (;;) {
        AUTO_CLOSE int caller = (int)TEMP_FAILURE_RETRY(accept(SERVER_SOCKET, NULL, NULL));
        if (caller < 0)
            log_fatal("cannot wait for events: %s", strerror(errno));
        if (fork() != 0)
            continue;
        setsid();
        signal(SIGCHLD, SIG_DFL);
        if (dup3(caller, SERVER_SOCKET, O_CLOEXEC) < 0)
            _exit(1);
        return;
    }
}
