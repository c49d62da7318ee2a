#include "mom/hook_call.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/net/channel.h"
#include "common/net/unix_socket.h"
#include "common/proto/hook_worker.h"
#include "mom/messages.h"

struct hook_call {
    struct ev_loop *loop;
    const char *home;
    struct channel *channel; /* NULL if there is no socket */
    struct writer task;      /* until the worker is ready for it */
    bool wants_copy;
    ev_timer failure;
    void (*done)(void *context, struct message *answer);
    void *context;
};

bool hook_awaits(struct hook_definition hook, const char *event)
{
    wire_each(name, as_list(hook.events))
        if (text_equal(as_str(name), event))
            return true;
    return false;
}

bool hooks_await(const struct message *hooks, const char *event)
{
    wire_each(hook, as_list(READ(hooks_message, hooks ? hooks->body : NULL).hooks))
        if (hook_awaits(READ(hook_definition, hook), event))
            return true;
    return false;
}

void hook_task_begin(struct writer *task, const struct message *hooks, struct event_message event)
{
    put_frame_copy(task, hooks);
    BEGIN_MESSAGE(task, event_message, event);
}

void put_hook_report(struct writer *out, const wire_value *answer, bool started_up)
{
    BEGIN_MESSAGE(out, reports_message, {.started_up = started_up});
    put_list(out, KEY(reports_message, hook_reports));
    put_value(out, NULL, READ(hook_answer, answer).report);
    put_end(out);
    frame_end(out);
}

void hook_call_cancel(struct hook_call *call)
{
    if (!call)
        return;
    ev_timer_stop(call->loop, &call->failure);
    channel_close(call->channel);
    writer_free(&call->task);
    free(call);
}

static void conclude(struct hook_call *call, struct message *answer)
{
    struct hook_call over = *call;
    hook_call_cancel(call);
    over.done(over.context, answer);
}

static void start_worker(struct hook_call *call);

static void on_closed(void *context, const struct error *err)
{
    struct hook_call *call = context;
    if (call->wants_copy && call->task.buf.size) {
        start_worker(call);
        return;
    }
    if (err)
        log_line("dismissing a hook worker: %s", err->text);
    conclude(context, hook_worker_failure(0, "the worker that ran the hooks was lost"));
}

static void on_message(void *context, struct message *message)
{
    struct hook_call *call = context;
    struct error err;
    bool is_answer = IS_MESSAGE(message, answer_message);
    /* No sooner, so that no hook has run if a copy is lost before this. */
    if (IS_MESSAGE(message, ready_message)) {
        channel_send(call->channel, writer_bytes(&call->task));
        writer_clear(&call->task);
    }
    if (is_answer && hook_answer_check(message->body, SCHEMA(run_verdict), &err)) {
        conclude(context, message);
        return;
    }
    message_free(message);
    if (is_answer)
        on_closed(context, &err);
}

static const struct channel_handlers handlers = {on_message, on_closed};

static void on_failure(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    on_closed(timer->data, NULL);
}

/* As an orphan, since a shepherd takes its descendants for the job's, and charges their use. It
 * adopts their orphans too, so there the go-between is a sibling, which the agent reaps. */
static void spawn_orphan(const char *home, int socket)
{
    int adopting = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &adopting);
    pid_t parent = (pid_t)syscall(SYS_clone, SIGCHLD | (adopting ? CLONE_PARENT : 0), 0, 0, 0, 0);
    if (parent == 0) {
        setsid();
        hook_worker_spawn(NULL, home, socket);
        _exit(0);
    }
    if (parent > 0 && !adopting)
        TEMP_FAILURE_RETRY(waitpid(parent, NULL, 0));
}

static void start_worker(struct hook_call *call)
{
    int ends[2];
    channel_close(call->channel);
    call->channel = NULL;
    call->wants_copy = false;
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        ev_timer_start(call->loop, &call->failure);
        return;
    }
    spawn_orphan(call->home, ends[1]);
    close(ends[1]);
    call->channel = channel_open(call->loop, ends[0], &handlers, call);
}

struct hook_call *hook_call_start(struct ev_loop *loop, const char *home, struct writer *task,
                                  void (*done)(void *context, struct message *answer),
                                  void *context)
{
    struct hook_call *call = NEW(struct hook_call);
    frame_end(task);
    *call = (struct hook_call){
        .loop = loop, .home = home, .task = *task, .done = done, .context = context};
    *task = (struct writer){0};
    ev_timer_init(&call->failure, on_failure, 0, 0);
    call->failure.data = call;
    int copy = unix_connect(RECORDS_FOLDER, HOOKS_SOCKET);
    call->wants_copy = copy >= 0;
    if (call->wants_copy)
        call->channel = channel_open(loop, copy, &handlers, call);
    else
        start_worker(call);
    return call;
}
