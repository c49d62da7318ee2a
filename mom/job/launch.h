/* The subprocess that turns into the job's top process. */
#pragma once

#include "common/proto/services.h"
#include "mom/job/job.h"
#include "mom/start/plan.h"

/* The work, for a `struct job`. It replies `executing` just before it executes the job, or else
 * `failure`. */
void launch_job(const void *task);

/* For hooks: the `environment`, and the `progname` and `argv` that would be executed. */
void launch_describe(const struct job *job, struct writer *out);

struct task_launch {
    const struct job *job;
    struct task_spec spec;
    int64_t number;            /* among the tasks of this node, from 0 */
    struct run_verdict hooked; /* what hooks changed */
    bool attached;             /* by qattach: its process is a keeper (mom/job/keeper.h) */
    bool on_terminal;
};

void launch_describe_task(const struct task_launch *order, struct writer *out);

/* The work of a subprocess that becomes a task, for a `struct task_launch`. */
void launch_task(const void *task);
