/* job_sort_formula, and the fairshare factors that it reads. Scores come in editions: all of one
 * edition are as of the same time and the same factors, so only those can be compared. */
#pragma once

#include "sched/state/jobs.h"

/* For one user, group or project. */
struct factor_values {
    double latest;
    double in[2]; /* the current edition and the one before, by their lowest bit */
};

/* Zeroed is without a formula. */
struct scoring {
    struct expr *formula;
    uint64_t definitions; /* the cluster's, when it was compiled */
    bool ages, shares;    /* it reads eligible_time; fairshare_factor */
    uint16_t edition;
    int64_t as_of[2]; /* like a factor's `in` */

    struct factor *factors;
    struct factor_values others;
    bool has_factors;
    bool factors_changed; /* since this edition began */
};

void scoring_free(struct scoring *scoring);

/* Takes a `fairshare` message. It counts from the next edition. */
void scoring_read_factors(struct scoring *scoring, const wire_value *message);

/* `text` may be NULL. One that no longer compiles, since a resource was deleted, counts as none. */
void scoring_compile(struct scoring *scoring, const char *text, const struct cluster *cluster);

void scoring_begin_edition(struct scoring *scoring, int64_t now);

static inline int64_t scoring_time(const struct scoring *scoring)
{
    return scoring->as_of[scoring->edition & 1];
}

/* As the server last sent it. `sched` is the scheduler's attributes. */
double scoring_latest_factor(const struct scoring *scoring, const props *sched,
                             const struct job_owner *identity);

/* In the edition of the member's turn, which is the current one or the one before. `sched` is the
 * scheduler's attributes. 0 on an error, such as a division by zero. */
double scoring_evaluate(const struct scoring *scoring, const struct cluster *cluster,
                        const props *sched, const struct member *member);
