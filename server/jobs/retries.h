/* The failed starts of one job or subjob. It avoids the nodes on which it has failed, for longer
 * each time, and is given up once it has failed on many, or on all that could run it.
 * server/jobs/node_backoff.h has what they say about the nodes. */
#pragma once

#include "server/model/job.h"

#define STAGEIN_FAILED "Stage-in failed: "

/* `node` is an interned name. */
void retries_note_failure(struct server *server, struct run *run, const char *node,
                          enum start_failure failure, const char *why);

/* Gives it up if it has failed on many nodes. The caller then requeues it. */
void retries_check(struct server *server, struct run *run);

void retries_note_start(struct server *server, struct run *run);

/* The scheduler's `stranded`: no placement is left outside the nodes that it named. */
void retries_stranded(struct server *server, const wire_value *message);

/* The nodes that the work must keep off, joined by commas, or NULL. `requeued` is as for
 * job_startable. The caller frees it. */
char *retries_avoided(const struct server *server, const struct job *job,
                      const struct run *requeued);

/* Whether a failure to launch should end the job, as no other node is left to try. */
bool run_is_last_try(const struct server *server, const struct run *run);

/* Holds a job, or one subjob. */
void run_hold(struct server *server, struct run *run, enum hold hold, const char *comment);

/* Takes those holds off the subjobs of `named`, or with NULL off all. False if none had any. */
bool subjobs_release(struct server *server, struct job *job, const rangeset *named, unsigned holds);

/* A hook on a node has refused the run, or asked for another. Sets it aside for a while, and holds
 * it if that keeps happening. */
void run_turn_away(struct server *server, struct run *run, const char *why);

/* Why it waits, if that is for a failed start; or NULL. The caller frees it. */
char *retries_comment(const struct run *run);

/* The job or the hooks have changed, so what failed may work. False if nothing had. */
bool retries_forget(struct job *job);

/* For the run's timer. */
void retries_wake(struct server *server, struct run *run);

/* Sets the member aside for a while, longer each time, and says why. The caller then revises the
 * job. Gives the number of times that hooks have turned the member away. */
int member_turn_away(struct server *server, struct job *job, struct member *member,
                     const char *why);

/* Puts `why` in the job's comment. */
void job_note_hook_refusal(struct job *job, const char *why);
