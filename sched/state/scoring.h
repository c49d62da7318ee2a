/* job_sort_formula, its threshold, job_sort_key, and what they read of fairshare. Scores come in
 * editions: all of one edition are as of the same time and the same factors, so only those can be
 * compared. */
#pragma once

#include "common/pbs/policy_words.h"
#include "sched/state/ages.h"

/* As in a share; see common/pbs/fairshare.h. */
struct standing {
    double factor, target, burden;
};

/* For one entity. */
struct factor_values {
    struct standing latest;
    struct standing in[2]; /* the current edition and the one before, by their lowest bit */
};

struct sort_key {
    struct job_sort_key words;
    enum value_type type; /* of a resource */
};

/* Zeroed is without a formula. */
struct scoring {
    struct expr *formula;
    uint64_t definitions; /* the cluster's, when it was compiled */
    bool ages, shares;    /* the order depends on eligible_time; on fairshare */
    bool has_threshold;
    double threshold;
    VEC(struct sort_key) keys;
    uint16_t edition;
    int64_t as_of[2]; /* like a factor's `in` */

    struct ages waits;
    struct factor *factors;
    struct factor_values others;
    bool has_factors;
    bool factors_changed; /* since this edition began */
};

void scoring_free(struct scoring *scoring);

/* Takes a `fairshare` message. It counts from the next edition. */
void scoring_read_factors(struct scoring *scoring, const wire_value *message);

/* From the attributes of the server and of the scheduler. A formula that no longer compiles, since
 * a resource was deleted, counts as none. */
void scoring_compile(struct scoring *scoring, const props *server, const props *sched,
                     const struct cluster *cluster);

void scoring_begin_edition(struct scoring *scoring, int64_t now);

static inline int64_t scoring_time(const struct scoring *scoring)
{
    return scoring->as_of[scoring->edition & 1];
}

/* As the server last sent it. `sched` is the scheduler's attributes. */
double scoring_latest_factor(const struct scoring *scoring, const props *sched,
                             const struct job_owner *identity, const struct queue *queue);

/* In the edition of the member's turn, which is the current one or the one before. `sched` is the
 * scheduler's attributes. 0 on an error, such as a division by zero. */
double scoring_evaluate(const struct scoring *scoring, const struct cluster *cluster,
                        const props *sched, const struct member *member);

/* Likewise, the member's value for each of the `keys`, turned so that the lowest goes first. */
void scoring_put_keys(const struct scoring *scoring, const props *sched,
                      const struct member *member, int64_t *values);
