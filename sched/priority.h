/* Each member's turn: the operator's front, then the queue's priority, then job_sort_formula, then
 * the order of submission. */
#pragma once

#include "sched/jobs.h"

struct mirror;

/* Zeroed is without a formula. */
struct priority {
    struct expr *formula;
    uint64_t definitions; /* the cluster's, when it was compiled */
    bool ages, shares;    /* it reads eligible_time; fairshare_factor */
    int64_t scored_at;    /* every score is as of this time */

    struct factor *factors;
    double other_factor;
    bool factors_changed;
};

void priority_free(struct priority *priority);

/* Takes a `fairshare` message. */
void priority_read_factors(struct priority *priority, const wire_value *message);

/* Whether this change of an object's attributes calls for new turns. */
bool priority_depends_on_change(const props *before, const props *after);

/* Calls for new turns if they rest on a member's prospect, and the cluster has changed that. */
void priority_check_assumptions(struct mirror *mirror);

/* True if every turn must now be set again. That visits every job, so the longer the queue, the
 * less often time and fairshare are allowed to cause it. */
bool priority_renew(struct mirror *mirror);

/* When time alone should bring that about, or 0. */
int64_t priority_next_renewal(const struct mirror *mirror);

/* Also sets `by_finish`. The candidate is outside the order. */
void priority_set_turns(struct mirror *mirror, struct candidate *candidate);
