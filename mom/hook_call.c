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
#include "common/proto/hook_worker.h"
#include "mom/messages.h"

struct hook_call {
    struct ev_loop *loop;
    struct channel *channel; /* NULL if there is no socket */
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
    free(call);
}

static void conclude(struct hook_call *call, struct message *answer)
{
    struct hook_call over = *call;
    hook_call_cancel(call);
    over.done(over.context, answer);
}

static void on_closed(void *context, const struct error *err)
{
    if (err)
        log_line("dismissing a hook worker: %s", err->text);
    conclude(context, hook_worker_failure(0, "the worker that ran the hooks was lost"));
}

static void on_message(void *context, struct message *message)
{
    struct error err;
    bool is_answer = IS_MESSAGE(message, answer_message);
    if (is_answer && hook_answer_check(message->body, SCHEMA(run_verdict), &err)) {
        conclude(context, message);
        return;
    }
    message_free(message);
    if (is_answer)
        on_closed(context, &err);
}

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

struct hook_call *hook_call_start(struct ev_loop *loop, const char *home, struct writer *task,
                                  void (*done)(void *context, struct message *answer),
                                  void *context)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    struct hook_call *call = NEW(struct hook_call);
    int ends[2];
    *call = (struct hook_call){.loop = loop, .done = done, .context = context};
    ev_timer_init(&call->failure, on_failure, 0, 0);
    call->failure.data = call;
    frame_end(task);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        ev_timer_start(loop, &call->failure);
        return call;
    }
    spawn_orphan(home, ends[1]);
    close(ends[1]);
    call->channel = channel_open(loop, ends[0], &handlers, call);
    channel_send(call->channel, writer_bytes(task));
    return call;
}
