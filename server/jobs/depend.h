/* Dependencies between jobs. A job stores what it waits for; who waits for it is worked out from
 * that. A `before` is stored as the other job's `after`. server/jobs/depend_news.h tells the
 * dependents of a job what has become of it. */
#pragma once

#include "server/model/job.h"

enum verdict {
    VERDICT_OPEN,
    VERDICT_MET,
    VERDICT_HOPELESS,
};

/* All that a dependent cares to know of a job or a subjob. */
struct progress {
    bool started, ended, succeeded;
};

/* With a negative index, of the job itself. Otherwise `run` is the subjob's, or NULL. */
struct progress progress_of(const struct job *job, int64_t index, const struct run *run);

enum verdict depend_verdict(enum depend_kind kind, struct progress progress);

/* The state of a need that is not met, on a parent that is in memory. */
enum need_state depend_state(enum depend_kind kind, const struct job *parent);

/* Adds a need that is still open, on a live job. */
void depend_link(struct job *job, struct job *parent, struct dependency need);

/* Enters one of the job's needs among its parent's dependents. */
void depend_enter(const struct job *job, struct dependency *need, struct job *parent);

/* The need at the other end of a parent's entry, unless it is met, or its job is gone or deleted.
 * After a qalter, an entry that was told may lead to any need. */
struct dependency *dependent_need(const struct server *server, const struct dependency *dependent,
                                  struct job **job);

/* Drops every need. The caller then refreshes the job. */
void depends_clear(struct server *server, struct job *job);

/* Deletes a job whose need can never be met. */
void depend_abort(struct server *server, struct job *job, const struct dependency *need);

/* The `depend` attribute, or NULL. The caller frees it. */
char *depends_format(const struct server *server, const struct job *job, bool with_dependents);
