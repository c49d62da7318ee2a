/* The workers, and the tasks that wait for one. A task waits in the lane of its kind and its user.
 * Each lane and each kind may occupy only so many workers, so one user's slow hooks hold up no
 * other user, and no kind of task holds up another. */
#pragma once

#include "common/proto/hooks.h"
#include "server/request/request.h"

/* Of the problems that name a hook which has failed on the server. */
#define HOOKS_TOPIC "server hook"

enum {
    /* A hook may run a command whose hook runs a command. */
    MAX_HOOK_DEPTH = 2
};

enum task_kind {
    TASK_START,
    TASK_NOTICE,
    TASK_PERIODIC,
    /* Plus the request's depth. A task thus only ever waits for tasks of a later kind, and a
     * hook's own commands cannot deadlock. */
    TASK_REQUEST,
};

struct task {
    int64_t ask;
    struct writer frame; /* open until it is submitted */
    int64_t sequence;    /* it waits for this batch's commit */

    /* Asked just before it is handed out. NULL is always. */
    bool (*is_wanted)(struct server *server, const struct task *task);

    /* Takes the answer, which is a failure if the worker was lost. */
    void (*done)(struct server *server, const struct task *task, struct message *answer);

    struct run_key run; /* these are for the functions above */
    int64_t revision, serial;

    struct lane *lane;
    bool repeated;
    struct task *prev, *next;
};

/* With an `ask` of 0 it takes a new number. */
struct task *task_create(struct server *server, struct event_message event);

/* Takes the task. */
void task_submit(struct server *server, struct task *task, enum task_kind kind, uid_t user);

/* Drops the request's tasks that no worker has yet. */
void tasks_withdraw(const struct request *request);

/* Hands tasks to workers. Gives the time at which to call it again at the latest, or 0. */
int64_t hook_pool_collect(struct server *server, struct effects *effects);

void hooks_worker_came(struct server *server, struct peer *peer);

void hooks_worker_left(struct server *server, struct peer *peer);

/* Takes the message. */
void hooks_worker_said(struct server *server, struct peer *peer, struct message *message);

/* Whether some request is waiting for hooks. */
bool hooks_keep_requests(const struct server *server);

void hook_pool_free(struct server *server);
