/* When the waiting jobs will start, if each runs for its walltime and no more arrive. The calendar
 * keeps places for a few; this lays out the head of the line, with every subjob, on a copy. It is
 * the one source of estimates, is made only when someone asks, and has no say in which jobs start.
 *
 * It works in steps of a few milliseconds, so that passes go on meanwhile. Each step follows a
 * pass, with no change in between. */
#pragma once

#include "sched/policy/plan.h"

struct estimator;

/* For the next start of every job, or of `only` unless that is NULL. */
struct estimator *estimator_for_listing(struct mirror *mirror, const struct job_key *only);

/* For the last of the job's `count` starts. The job has its turns, and outlives the estimator. */
struct estimator *estimator_for_job(struct mirror *mirror, struct candidate *job);

/* For all that could start already. */
struct estimator *estimator_for_backlog(struct mirror *mirror);

/* Whether the rules or the nodes have changed so that it can only be freed. */
bool estimator_is_void(const struct estimator *estimator);

/* True once it has finished. */
bool estimator_step(struct estimator *estimator);

/* So far, in the units of expr_work. */
uint64_t estimator_work(const struct estimator *estimator);

/* Takes NULL too. */
void estimator_free(struct estimator *estimator);

/* An offer's member is NULL if that start cannot be foreseen. */
struct job_estimate {
    struct offer expected;
    struct offer *members; /* for each, as if it were the only one */
    int64_t ahead;         /* jobs and subjobs */
    bool more_ahead;       /* it is too far back for all of them to be counted */
};

/* What each of the three kinds has found, once it has finished. The first is a list of
 * `expected_start`. */
void estimator_put_starts(const struct estimator *estimator, const char *key, struct writer *out);
struct job_estimate *estimator_result(struct estimator *estimator);
struct plan *estimator_plan(struct estimator *estimator);
