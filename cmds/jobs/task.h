/* What pbsdsh, pbs_tmrsh and qattach share: they call tasks of a job. */
#pragma once

#include "cmds/jobs/remote.h"
#include "common/proto/services.h"

enum {
    EXIT_SIGNALLED = 128, /* plus the signal, as in a shell */
    EXIT_NO_TASK = 255,
};

struct task_caller {
    struct client client;
    const char *id, *cookie;
    int signals;
    int interruption; /* a signal that was passed on, or 0 */
};

/* Exits unless this process is part of a job. */
void task_caller_open(struct task_caller *caller);
void task_caller_close(struct task_caller *caller);

/* As remote_open. Adds to `spec` what a child of this process would have from it. */
struct writer *task_open(const struct task_caller *caller, struct remote *task, const char *node,
                         int input, struct task_spec spec);

/* As remotes_step. A signal that would end this process goes to the tasks. It does end it if they
 * are out of reach, or if it is the second. */
void tasks_step(struct task_caller *caller, struct remote *tasks, size_t count);

/* For a task that is over: what its caller exits with, after it has printed any last words. */
int task_conclude(const struct remote *task);
