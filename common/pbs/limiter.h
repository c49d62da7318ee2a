/* The limits of one kind that the server or one queue has, and how much of each is used. It
 * counts only what a limit looks at, so without limits it costs nothing. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/limit.h"
#include "common/pbs/resource.h"

enum limit_kind {
    LIMIT_QUEUED,    /* max_queued, max_queued_res and max_queuable: all that has not ended */
    LIMIT_THRESHOLD, /* queued_jobs_threshold and its _res: all that has not started */
    LIMIT_RUN,       /* max_run, max_run_res, and their old-style forms */
    LIMIT_SOFT,      /* the same with _soft, which stop nothing */
    LIMIT_POOL,      /* resources_available */
    LIMIT_MAXIMUM,   /* resources_max, which is for one job and needs no limiter */
    LIMIT_BUDGET,    /* a project's, which has no limiter either. Its amounts are as in credit.h */
    LIMIT_KIND_COUNT,
};

/* One job's use. The texts need not be interned. */
struct limit_claim {
    const char *user, *group, *project;
    const props *resources; /* its Resource_List */
    bool resources_only;    /* it does not add to the number of jobs */
};

/* A limit that a claim would break. It is valid while the limiter and the claim are. */
struct limit_breach {
    enum limit_kind kind;
    const char *queue; /* NULL for the server */
    enum limit_scope scope;
    const char *name;     /* the claim's user, group or project */
    bool generic;         /* the limit is the one for each, not one that names it */
    const char *resource; /* NULL for a number of jobs */
    enum value_type type;
    int64_t limit, used, wanted; /* it can never pass if wanted > limit */
    bool reserved;               /* `used` includes reservations */
};

typedef VEC(struct limit_breach) limit_breaches;

/* What a reservation takes from the limits, and when. */
struct limit_hold {
    struct limit_claim claim;
    int64_t start, end;
    const char *home; /* it counts in this queue's limits, and in the server's */
};

typedef VEC(struct limit_hold) limit_holds;

/* `count` such jobs start, or stop if it is negative. */
struct limit_step {
    struct limit_claim claim;
    int64_t count;
};

typedef VEC(struct limit_step) limit_steps;

/* All the limiters of the server, or of one queue. */
struct limiters {
    struct limiter *of[LIMIT_KIND_COUNT];
    props attributes; /* that they were read from */
};

/* What limits and fairshare count for a value in a Resource_List, which may be NULL. Whatever it
 * asks for, a job runs on some cpu. */
int64_t amount_charged(const char *resource, enum value_type type, const char *value);

/* From an object's attributes, with nothing used. `queue` is NULL for the server. NULL if there are
 * no such limits; the functions below accept that. Make it anew when the limits change. */
struct limiter *limiter_create(enum limit_kind kind, const char *queue, const props *attributes,
                               const resource_table *resources);
void limiter_free(struct limiter *limiter);

/* Makes those of the kinds from `first` on anew. */
void limiters_read(struct limiters *limiters, enum limit_kind first, const char *queue,
                   const props *attributes, const resource_table *resources);
void limiters_free(struct limiters *limiters);

/* Gives a new limiter the use that `old` has counted. False if it looks at something that the other
 * did not. Only for limits on what is queued, which count everyone whether limited or not. */
bool limiter_take_use(struct limiter *limiter, const struct limiter *old);

/* If not, it counts only jobs, and a claim's resources do not matter. */
bool limiter_reads_resources(const struct limiter *limiter);

/* Whether two sets of attributes differ in their limits of this kind. */
bool limits_differ(enum limit_kind kind, const props *a, const props *b);

/* Counts `count` such jobs in, or out if it is negative. */
void limiter_add(struct limiter *limiter, const struct limit_claim *claim, int64_t count);

/* Whether `count` more such jobs fit. If not, `breach` is a limit that they can never pass, or else
 * the first in their way. */
bool limiter_admits(const struct limiter *limiter, const struct limit_claim *claim, int64_t count,
                    struct limit_breach *breach);

/* Whether one more such job fits at every moment, with the holds counted in while they last.
 * `holds` may be NULL. Leaves the limiter as it was. */
bool limiter_admits_beside(struct limiter *limiter, const limit_holds *holds,
                           const struct limit_claim *claim, struct limit_breach *breach);

/* Whether one more such job fits in the limits of its user, group and project. */
bool limiter_admits_owner(const struct limiter *limiter, const struct limit_claim *claim);

/* Whether the claim's user, group or project, or everyone, would use more than a limit after the
 * steps, which may be NULL. What the claim itself asks for does not matter. */
bool limiter_is_exceeded(const struct limiter *limiter, const struct limit_claim *claim,
                         const limit_steps *steps);

/* Takes one of those who have crossed a soft limit, either way, and have not crossed back. False if
 * none is left. The name is interned, and the caller releases it. */
bool limiter_take_crossing(struct limiter *limiter, enum limit_scope *scope, const char **name);

/* Every limit that one such job counts against, broken or not. The caller frees the list. */
limit_breaches limiter_list(const struct limiter *limiter, const struct limit_claim *claim);

/* A bit for each `enum limit_scope` in which it has limits. */
unsigned limiter_scopes(const struct limiter *limiter);

/* How much is left of the limit that `limit` was read from, or INT64_MAX if that has gone. */
int64_t limiter_room(const struct limiter *limiter, const struct limit_breach *limit);

/* PBS's words: qsub's error, or what follows "Not Running: ". The caller frees these texts. */
char *limit_breach_phrase(const struct limit_breach *breach);

/* The same for people, with the numbers: "user alice may use 8 ncpus at once in queue workq, and
 * has 6; this asks for 4". */
char *limit_breach_explain(const struct limit_breach *breach);
