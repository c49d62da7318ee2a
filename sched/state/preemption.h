/* The settings of preemption, and the ranks and methods that follow from them. A job may stop only
 * runs of a lower rank. */
#pragma once

#include "common/pbs/preempt_words.h"
#include "sched/state/mirror.h"

/* Of a job that qrun names. */
#define RANK_OF_QRUN INT64_MAX

/* The mirror has one while preemptive_sched is true. It lasts until the cluster becomes stale. */
struct preemption {
    struct preempt_levels levels;
    unsigned reads; /* the conditions that any level asks for */
    int64_t express_from;
    struct preempt_order order;
    int64_t most_attempts;
    const char *released; /* by a suspension; it belongs to the server's attributes */

    struct ranked_runs *runs;
    bool shares_changed;
    VEC(struct job_key) owed; /* has each job that is owed a slot, and perhaps others */

    /* The pace at which failed attempts are made again; see policy/preemptors.h. */
    int64_t debt, debt_at;
    bool retries;     /* in this pass */
    int64_t retry_at; /* when another pass is wanted, or 0 */
};

/* From the mirror's attributes. NULL if it is off. */
struct preemption *preemption_read(const struct mirror *mirror);

/* Whether this change of the server's, the scheduler's or a queue's attributes outdates it. */
bool preemption_depends_on_change(const struct mirror *mirror, const props *before,
                                  const props *after);

/* Sets the queue's `best_rank`. */
void preemption_rank_queue(const struct mirror *mirror, struct queue *queue);

/* Of the owner's jobs in the queue, as things stand. 0 if preemption is off. */
int64_t preempt_rank(const struct mirror *mirror, const struct job_owner *identity,
                     const struct queue *queue);

/* The first method that could stop a run now, and the first that would free all that it has. */
struct stop_methods {
    enum preempt_method first, strongest; /* if none frees all, they are the same */
    int64_t change_at;                    /* as the run uses up its time, or END_OF_TIME */
};

struct stop_methods stop_methods_of(const struct mirror *mirror, const struct run *run);

/* The strongest that it has at any time. */
enum preempt_method strongest_method_ever(const struct preemption *preemption,
                                          const struct run *run);

/* Those of the methods that a job with these `targets`, which may be NULL, can use. A run that is
 * suspended or stopping has nothing to lose, so it gives way even if it is no target. */
struct stop_methods methods_within_targets(const preempt_targets *targets, const struct run *run,
                                           struct stop_methods methods);

/* What the run gives back while it is suspended, as for resource_outlasts_suspension. */
static inline const char *run_releases(const struct preemption *preemption, const struct run *run)
{
    return run->suspended || run->resuming ? run->released : preemption->released;
}

/* As bookings_try_run, for what the run would keep if it were suspended and gave that back. */
void try_run_suspended(struct mirror *mirror, const struct run *run, const char *released,
                       int sign);

/* See is_owed_slot. The caller frees the list. */
candidate_list jobs_owed_slots(struct mirror *mirror);

/* When time alone may let a job preempt, or 0. */
static inline int64_t preemption_next_retry(const struct mirror *mirror)
{
    int64_t time = mirror->preemption ? mirror->preemption->retry_at : 0;
    return time > mirror->now ? time : 0;
}
