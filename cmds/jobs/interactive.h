/* qsub -I: lends this process's terminal to a job. */
#pragma once

#include "cmds/client/client.h"
#include "cmds/jobs/options.h"

bool interactive_is_asked(const struct options *options);

/* Checks the terminal and the other options, and adds the variables that describe the terminal. */
bool interactive_prepare(struct options *options, struct buf *variables, struct error *err);

/* Returns when the job has finished, with the status for qsub: the job's own if `blocking`. If this
 * process ends first, in whatever way, the job is deleted. */
int interactive_attend(struct client *client, const char *id, bool blocking);
