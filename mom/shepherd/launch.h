/* The errand that turns into the job's top process. */
#pragma once

/* The work, for a `struct job`. It replies `executing` just before it executes the job, or else
 * `failure`, with `cause` and an error. */
void launch_job(const void *task);
