/* How far a job or a subjob has come with its fallbacks and retries, and which members that leaves
 * it. Members belong to the whole job, so each subjob has its own account of them here. */
#pragma once

#include "server/model/job.h"

struct recovery *recovery_of(struct run *run);

/* The latest, or NULL. `run` may be NULL here and below. */
const struct earlier_run *run_last_failure(const struct run *run);

/* The same, but only if the results that the run still has are those of that failure. */
const struct earlier_run *run_fresh_failure(const struct run *run);

/* Whether a larger copy of its member is due, and has yet to be admitted. Until then it waits with
 * the results of its end, since these are its last if the copy is refused. */
bool run_awaits_growth(const struct run *run);

int64_t run_retries_used(const struct run *run);

/* The hosts that its next run must keep off, or NULL. */
const char *run_failed_hosts(const struct run *run);

/* Whether it comes into play only after a failure: by `on`, or as a larger copy. */
bool member_is_fallback(const struct member *member);

/* Whether a failure of the run has brought it into play. */
bool member_was_called(const struct run *run, const struct member *member);

/* Whether it is a fallback that the job as a whole cannot start with. */
bool member_is_in_reserve(const struct job *job, const struct member *member);

/* The members in play that are not. A job cannot do without all of them. */
size_t job_leading_members(const struct job *job);

/* Whether earlier failures let that work use the member. `requeued` is as for job_startable. */
bool member_has_turn(const struct server *server, const struct job *job, const struct run *requeued,
                     const struct member *member);

/* The causes for which a run of the member is retried, or NULL. */
const char *job_retry(const struct server *server, const struct job *job,
                      const struct member *member);

/* JOB_RETRY_LIMIT or JOB_RETRY_FACTOR: the job's, or else the queue's or the server's. */
const char *job_retry_setting(const struct server *server, const struct job *job,
                              const struct member *member, enum job_attribute which);

/* Whether the other members outlast the start of this one. */
bool job_keeps_members(const struct server *server, const struct job *job,
                       const struct member *member);

/* Whether it keeps the slot of an ordinary member while a preemptible one runs. */
bool job_keeps_slot(const struct server *server, const struct job *job);

/* Whether it does so now, and has nothing else that could hold that slot. */
bool job_is_on_standby(const struct server *server, const struct job *job);
