/* The variables that a job starts with. No I/O. */
#pragma once

#include "mom/shepherd/job.h"

/* NAME=VALUE, each name once, and then NULL. The node's variables override the server's, which
 * override the submitted ones. */
strings job_environment(const struct job *job, const char *shell, const char *folder);
