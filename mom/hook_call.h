/* Has a worker run the node's hooks on one event. Each call has a worker of its own, so nothing
 * that a hook does can reach the agent, a shepherd or a later hook. */
#pragma once

#include <ev.h>

#include "common/proto/hooks.h"
#include "mom/layout.h"

/* The server's `hooks` frame, for shepherds. It exists only while the node has hooks. */
#define HOOKS_FILE RECORDS_FOLDER "/hooks"

/* Among the records. Who connects gets a copy of a worker that has already started. */
#define HOOKS_SOCKET "hooks.sock"

struct hook_call;

bool hook_awaits(struct hook_definition hook, const char *event);
bool hooks_await(const struct message *hooks, const char *event);

/* Begins the `event` frame, after the `hooks` frame. The caller adds its fields. */
void hook_task_begin(struct writer *task, const struct message *hooks, struct event_message event);

/* `done` is called later, and takes the answer, which is a failure if the worker was lost. The
 * worker is no child of this process. It takes what `task` holds. */
struct hook_call *hook_call_start(struct ev_loop *loop, const char *home, struct writer *task,
                                  void (*done)(void *context, struct message *answer),
                                  void *context);

/* Ends the hook, if `done` is still to be called. Accepts NULL. */
void hook_call_cancel(struct hook_call *call);

/* The frame `hook.report`, with what the worker's answer asks of the server. */
void put_hook_report(struct writer *out, const wire_value *answer, bool started_up);
