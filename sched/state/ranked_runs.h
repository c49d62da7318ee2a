/* The runs as preemption sees them: by rank, and by node. Scavengers are left out. */
#pragma once

#include "sched/state/survivors.h"

/* The runs of one owner in one queue have one rank. */
struct run_group {
    struct run_group_key {
        struct queue *queue;
        struct job_owner identity; /* interned */
        enum {
            RUNS_ACTIVE,
            RUNS_SUSPENDED,
            RUNS_LEAVING
        } state;
    } key;
    int64_t rank;            /* below any other if they are leaving */
    struct ranked_run *runs; /* the latest first, unless `unsorted` */
    bool unsorted;
    bool is_new; /* since ranked_runs_follow */
    UT_hash_handle hh;
};

struct ranked_run {
    struct counted_run counted;
    struct run_group *group; /* NULL if nothing may stop it */
    uint64_t listed_in;      /* these two are scratch for the choice of victims */
    enum preempt_method method;
    struct ranked_run *prev, *next;
};

typedef VEC(struct ranked_run *) ranked_list;

struct rank_count {
    int64_t rank, groups;
};

struct ranked_runs {
    struct run_group *groups;
    ranked_list *by_node; /* those that are in a group */
    size_t rows;
    VEC(struct rank_count) ranks; /* of the groups that are not leaving, lowest first */
    VEC(struct survivors *) survivors;
    uint64_t changes, listings;
    int64_t prolonged_at; /* see paused_runs.h */

    /* The last limit against which all that could be stopped counts for less than was needed. */
    struct shortfall {
        uint64_t changes, pass;
        int64_t rank;
        const char *targets;
        struct limit_breach limit;
        int64_t freeable;
    } shortfall;
};

/* Preemption is on. */
struct ranked_runs *ranked_runs_of(struct mirror *mirror);

/* For a run or a proposal that comes, or with a negative `sign` goes, or is about to change. */
void ranked_runs_count(struct mirror *mirror, struct run *run, int sign);

/* Brings the ranks up to date with soft limits and fairshare. True if any job's may have changed.
 */
bool ranked_runs_follow(struct mirror *mirror);

/* Drops them, and the mirror's `preemption`. */
void preemption_clear(struct mirror *mirror);

/* Whether a run that is not leaving, and that may be stopped, has a lower rank. */
bool outranks_any_run(struct mirror *mirror, int64_t rank);

/* Valid until the mirror is next settled. `targets` is interned, or NULL. Only so many are kept, so
 * it may give those of a job without targets. */
struct survivors *survivors_of(struct mirror *mirror, int64_t rank, const char *targets);

/* Victims are taken in this order: those that have nothing to lose, then by rank, then the latest
 * start first. */
bool ranked_run_goes_before(const struct ranked_run *a, const struct ranked_run *b);

/* The first of the group in that order. */
struct ranked_run *run_group_first(struct run_group *group);
