/* The one place that changes the holds of a job or a subjob. The caller then refreshes the job. */
#pragma once

#include "server/model/job.h"

void job_set_holds(struct job *job, unsigned holds);

/* Adds holds. `comment` says why, and NULL leaves the job's comment as it is. */
void job_hold(struct job *job, unsigned holds, const char *comment);

/* Takes holds off. A job that has none left loses its comment. */
void job_release(struct job *job, unsigned holds);

/* Emits how the job's holds have changed since the last call. Its first holds are no change. */
void job_announce_holds(struct server *server, struct job *job);

/* Gives one subjob these holds of its own, and emits the change. */
void subjob_set_holds(struct server *server, struct run *run, unsigned holds);

/* Both change the holds of those of `named` that have no run, and emit that. For the second,
 * `named` may be NULL for all, and it is false if none had any of them. */
void fresh_subjobs_hold(struct server *server, struct job *job, const rangeset *named,
                        unsigned holds);
bool fresh_subjobs_release(struct server *server, struct job *job, const rangeset *named,
                           unsigned holds);

/* For a subjob that qrun has started in spite of its holds. Nothing is emitted. */
void subjob_forget_holds(struct run *run);
