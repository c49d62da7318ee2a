/* The errand that turns into the job's top process. */
#pragma once

#include "mom/shepherd/job.h"

/* The work, for a `struct job`. It replies `executing` just before it executes the job, or else
 * `failure`, with `cause` and an error. */
void launch_job(const void *task);

/* For hooks: the `environment`, and the `progname` and `argv` that would be executed. */
void launch_describe(const struct job *job, struct writer *out);
