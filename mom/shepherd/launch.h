/* The errand that turns into the job's top process. */
#pragma once

#include <sys/resource.h>

#include "mom/shepherd/job.h"

/* The work, for a `struct job`. It replies `executing` just before it executes the job, or else
 * `failure`, with `cause` and an error. */
void launch_job(const void *task);

/* For hooks: the `environment`, and the `progname` and `argv` that would be executed. */
void launch_describe(const struct job *job, struct writer *out);

struct task_launch {
    const struct job *job;
    const wire_value *request; /* the header of its stream */
    int64_t number;            /* among the tasks of this node, from 0 */
    struct rlimit file_limit;
};

/* The work of an errand that becomes a task, for a `struct task_launch`. */
void launch_task(const void *task);
