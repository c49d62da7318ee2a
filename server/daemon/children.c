#include "server/daemon/children.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/spawn.h"
#include "common/net/home_files.h"
#include "common/proto/hook_worker.h"
#include "server/core.h"
#include "server/daemon/stalls.h"
#include "server/model/problems.h"

enum {
    CHILD_FD = 3,
    /* One that dies sooner than this is not started again at once. */
    STEADY_MS = 1000,
    /* One that dies sooner than this a few times in a row is named for as long. */
    EARLY_SECONDS = 30,
    EARLY_ENDS_NAMED = 3,
};

struct child {
    struct daemon *daemon;
    enum peer_kind kind;
    const char *title, *pid_file;
    char *path;
    pid_t pid; /* not positive between two starts */
    ev_timer restart;
    int64_t started_ms;
    int early_ends; /* in a row */
};

struct children {
    struct child items[2];
};

static void start_again(struct child *child)
{
    bool steady = monotonic_ms() - child->started_ms >= STEADY_MS;
    ev_timer_set(&child->restart, steady ? 0 : STEADY_MS / 1000.0, 0);
    ev_timer_start(child->daemon->loop, &child->restart);
}

static void on_gone(void *context, int status)
{
    struct child *child = context;
    child->pid = 0;
    if (status)
        log_line("%s ended with %s %d", child->path, WIFSIGNALED(status) ? "signal" : "status",
                 WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    bool early = monotonic_ms() - child->started_ms < EARLY_SECONDS * 1000L;
    child->early_ends = early ? child->early_ends + 1 : 0;
    if (child->early_ends >= EARLY_ENDS_NAMED)
        problem_report(child->daemon->server, "child", child->title, EARLY_SECONDS,
                       "%s keeps ending soon after its start. The server's log says how",
                       child->title);
    unlink(child->pid_file);
    start_again(child);
}

static void on_restart(UNUSED struct ev_loop *loop, ev_timer *watcher, UNUSED int events)
{
    struct child *child = watcher->data;
    int ends[2] = {-1, -1};
    child->started_ms = monotonic_ms();
    child->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0
                     ? spawn_with((char *[]){child->path, NULL}, ends[1], CHILD_FD)
                     : -1;
    close_indirect(&ends[1]);
    if (child->pid < 0) {
        log_line("cannot start %s: %s", child->path, strerror(errno));
        close_indirect(&ends[0]);
        start_again(child);
        return;
    }
    AUTO_FREE char *text = xasprintf("%d\n", child->pid);
    replace_file_at(AT_FDCWD, child->pid_file, text, strlen(text), 0644, false);
    stalls_connect(child->daemon, child->title, child->pid, ends[0], child->kind, on_gone, child);
}

/* The core learns of a failure as of a worker that left before it was ready. */
void hook_worker_start(struct daemon *daemon)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        server_disconnect(daemon->server,
                          server_connect(daemon->server, PEER_HOOK_WORKER, NULL, NULL));
        return;
    }
    pid_t pid = hook_worker_spawn(daemon->programs, ".", ends[1]);
    close(ends[1]);
    stalls_connect(daemon, "A hook worker", pid, ends[0], PEER_HOOK_WORKER, NULL, NULL);
}

void children_start(struct daemon *daemon)
{
    daemon->children = NEW(struct children);
    *daemon->children = (struct children){{
        {.kind = PEER_SCHEDULER,
         .title = "The scheduler",
         .pid_file = SCHEDULER_PID_FILE,
         .path = xasprintf("%s/pbs_sched", daemon->programs)},
        {.kind = PEER_CHECKER,
         .title = "The expression checker",
         .pid_file = CHECKER_PID_FILE,
         .path = xasprintf("%s/pbs_checker", daemon->programs)},
    }};
    for (size_t i = 0; i < COUNT_OF(daemon->children->items); i++) {
        struct child *child = &daemon->children->items[i];
        child->daemon = daemon;
        ev_init(&child->restart, on_restart);
        child->restart.data = child;
        on_restart(daemon->loop, &child->restart, 0);
    }
}

void children_stop(struct daemon *daemon)
{
    stalls_forget_all(daemon);
    for (size_t i = 0; i < COUNT_OF(daemon->children->items); i++) {
        struct child *child = &daemon->children->items[i];
        ev_timer_stop(daemon->loop, &child->restart);
        if (child->pid > 0)
            TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
        unlink(child->pid_file);
        free(child->path);
    }
    free(daemon->children);
}
