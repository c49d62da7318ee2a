/* A job's life. Callers change facts (a hold, a time, a run, a member) and then call job_refresh,
 * the one function that sets a job's state and moves everything that follows from it. */
#pragma once

#include "server/job.h"

/* The state that the facts call for. */
enum job_state job_due_state(const struct job *job, int64_t now);
/* Whether a job that is no array has its run under way, and whether anything of a job was ever
 * confirmed to run. */
bool job_is_running(const struct job *job);
bool job_ever_ran(const struct job *job);

char job_state_letter(enum job_state state);

/* Also stores the job, and tells the scheduler. Does nothing for a finished job. */
void job_refresh(struct server *server, struct job *job);

/* The same after a change by a user, which voids any start that the scheduler has proposed. */
void job_revise(struct server *server, struct job *job);

/* Takes up a job that was just loaded, without storing it again. */
void job_resume(struct server *server, struct job *job);

/* The clock was set back, so a member whose time had come may have to wait for it again. */
void jobs_renew_timers(struct server *server);

/* The holds that were set, and the one that stands for unmet dependencies and for strays. */
unsigned job_holds(const struct job *job);

/* How many starts it could take now. `requeued` is a subjob that waits for another run, or NULL
 * for the job itself or its fresh subjobs. */
int64_t job_startable(const struct job *job, const struct run *requeued);

/* Whether that work may use the member at all, and whether it may do so now, given `after`. */
bool member_is_open_to(const struct server *server, const struct job *job,
                       const struct run *requeued, const struct member *member);
bool member_is_ready(const struct server *server, const struct job *job, const struct run *requeued,
                     const struct member *member);

void member_delete(struct server *server, struct job *job, struct member *member,
                   enum member_fate fate);

/* Ends the job at once if nothing of it is under way, and otherwise when that has been killed. */
void job_delete(struct server *server, struct job *job, const char *by, bool force);

/* One subjob has succeeded, which is all that the array needs. The caller then refreshes it. */
void array_succeed(struct server *server, struct job *job);

/* False if the subjob has finished already. The caller then refreshes the job. */
bool subjob_delete(struct server *server, struct job *job, int64_t index, const char *by,
                   bool force);

/* The same for all of `named` that have never started, in one pass. False if there are none. */
bool fresh_subjobs_delete(struct server *server, struct job *job, const rangeset *named,
                          const char *by);

/* Deletes a job of the server's own accord. */
void job_abort(struct server *server, struct job *job, const char *why);

/* Drops a job from history, now or when it ends. */
void job_erase(struct server *server, struct job *job);
