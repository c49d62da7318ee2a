/* Deleting jobs and subjobs, and stopping their runs. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"

/* Ends the job at once if nothing of it is under way, and otherwise when that has been killed. */
void job_delete(struct server *server, struct job *job, const char *by, bool force);

/* Under run_criteria=first_success, deletes an array's other subjobs once one has succeeded.
 * Keeps the list of those that have yet to be stopped. */
void delete_on_event(struct server *server, const struct event *event);

/* Deletes or reruns those of an array's runs. Many are stopped in slices, unless others already
 * are. The array's record has those that are left. After a deletion, refresh the job. */
void subjobs_stop(struct server *server, struct job *job, const rangeset *indices,
                  enum pending_action action, const char *by, bool force);

/* Goes on with that, for a job that was just loaded. */
void stopping_resume(struct server *server, struct job *job);

/* False if the subjob has finished already. The caller then refreshes the job. */
bool subjob_delete(struct server *server, struct job *job, int64_t index, const char *by,
                   bool force);

/* Deletes all of `named` that have never started, in one pass. False if there are none. */
bool fresh_subjobs_delete(struct server *server, struct job *job, const rangeset *named,
                          const char *by);

/* Deletes a job of the server's own accord. */
void job_abort(struct server *server, struct job *job, const char *why);

/* Asks the node to kill it. With `force`, a node that cannot be reached is not waited for. */
void run_stop(struct server *server, struct run *run, enum pending_action action, const char *by,
              bool force);
