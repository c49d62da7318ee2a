/* A job's life. Callers change facts (a hold, a time, a run, a member) and then call job_refresh,
 * the one function that sets a job's state and moves everything that follows from it. */
#pragma once

#include "server/model/job.h"

/* Also stores the job. Does nothing for one that has finished. */
void job_refresh(struct server *server, struct job *job);

/* job_refresh after a change by a user, which voids any start that the scheduler has proposed. */
void job_revise(struct server *server, struct job *job);

/* Takes up a job that was just loaded, without storing it again. */
void job_resume(struct server *server, struct job *job);

/* After the clock was set back, a member whose time had come may have to wait for it again. */
void job_set_timer(struct server *server, struct job *job);

/* Whether that work may use the member at all, and whether it may do so now, given `after`. */
bool member_is_open_to(const struct server *server, const struct job *job,
                       const struct run *requeued, const struct member *member);
bool member_is_ready(const struct server *server, const struct job *job, const struct run *requeued,
                     const struct member *member);

void member_delete(struct server *server, struct job *job, struct member *member,
                   enum member_state state);

/* Drops a job from history, now or when it ends. */
void job_erase(struct server *server, struct job *job);

/* Tries to route every job, in slices: after a change to the queues, or at a start. */
void jobs_route(struct server *server);
