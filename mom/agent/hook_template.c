#include "mom/agent/hook_template.h"

#include <sys/wait.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/net/unix_socket.h"
#include "common/proto/hook_worker.h"
#include "mom/hook_call.h"

#define RETRY_SECONDS 10.0

struct hook_template {
    struct ev_loop *loop;
    const char *home;
    ev_child process;
    ev_timer retry;
};

/* Only the worker keeps the socket, so that no caller waits for one that is gone. */
static void start(struct hook_template *self)
{
    AUTO_CLOSE int listener = unix_listen(RECORDS_FOLDER, HOOKS_SOCKET);
    pid_t pid = listener < 0 ? -1 : hook_worker_spawn(NULL, self->home, listener);
    if (pid < 0) {
        ev_timer_again(self->loop, &self->retry);
        return;
    }
    ev_timer_stop(self->loop, &self->retry);
    ev_child_set(&self->process, pid, true);
    ev_child_start(self->loop, &self->process);
}

static void on_retry(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    start(timer->data);
}

/* One that is stopped would keep every caller waiting. */
static void on_process(struct ev_loop *loop, ev_child *watcher, UNUSED int events)
{
    struct hook_template *self = watcher->data;
    if (WIFSTOPPED(watcher->rstatus)) {
        kill(watcher->pid, SIGKILL);
    } else if (!WIFCONTINUED(watcher->rstatus)) {
        ev_child_stop(loop, watcher);
        ev_timer_again(loop, &self->retry);
    }
}

struct hook_template *hook_template_open(struct ev_loop *loop, const char *home)
{
    struct hook_template *self = NEW(struct hook_template);
    *self = (struct hook_template){.loop = loop, .home = home};
    ev_init(&self->process, on_process);
    ev_timer_init(&self->retry, on_retry, 0, RETRY_SECONDS);
    self->process.data = self->retry.data = self;
    start(self);
    return self;
}

void hook_template_close(struct hook_template *self)
{
    if (!self)
        return;
    unlink(RECORDS_FOLDER "/" HOOKS_SOCKET);
    if (ev_is_active(&self->process) && !ev_is_pending(&self->process))
        kill(self->process.pid, SIGKILL);
    ev_child_stop(self->loop, &self->process);
    ev_timer_stop(self->loop, &self->retry);
    free(self);
}
