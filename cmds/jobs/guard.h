/* Keeps a qsub that is interrupted or killed from leaving a job that nobody knows of. A process
 * apart does it, since nothing in this one could answer a KILL or outwait a server that is away. */
#pragma once

#include "cmds/cli/cli.h"

enum {
    EXIT_INTERRUPTED = 2
};

enum guard_kind {
    GUARD_PLAIN,
    GUARD_WAITING, /* qsub will stay with the job */
    GUARD_JOINING, /* the reply names a set that was there before */
};

/* As cli_call, for a job.submit. If qsub ends from here on, the job is withdrawn. It returns
 * with INT, TERM and HUP blocked, so that the caller can still tell of the job. */
struct message *guard_submit(struct client *client, enum guard_kind kind, struct error *err);

/* For a guard that may have to outlast the server's memory of the request. */
void guard_name_job(const char *id);

/* The job stays, whatever becomes of qsub. */
void guard_dismiss(void);

/* Deletes the job at once. */
bool guard_delete_job(struct client *client, const char *id, struct error *err);

/* INT, TERM and HUP, but for those that qsub was told to ignore. */
sigset_t guard_signals(void);
