/* What qsub and qresub do with a submission that is built. */
#pragma once

#include "cmds/cli/cli.h"
#include "common/client/submission.h"

/* More requests that a new job needs before its id is printed. If they fail, the job is deleted. */
typedef bool (*job_completer)(struct client *client, const char *id, void *context,
                              struct error *err);

/* Submits the job or explains it, and stays with it if the options say so. Gives the exit status.
 * `complete` may be NULL. */
int submit_job(struct client *client, const struct submission *job, job_completer complete,
               void *context);
