/* The workers, and the tasks that wait for one. A task waits in the lane of its kind and its user.
 * Each lane and each kind may occupy only so many workers, so one user's slow hooks hold up no
 * other user, and no kind of task holds up another. */
#pragma once

#include "server/hooks/state.h"
#include "server/job.h"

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
struct task *task_create(struct server *server, int64_t ask, const char *event);

/* Takes the task. */
void task_submit(struct server *server, struct task *task, enum task_kind kind, uid_t user);

/* Drops a request's task, unless a worker has it. */
void task_withdraw(struct server *server, int64_t ask);
