/* A job's eligible_time grows only while its owner's limits would let it start. An owner may reach
 * and leave a limit all day long, so the jobs that limits treat alike share a clock. Only the clock
 * stops and goes on, and a job's time is worked out from it when it is read. */
#pragma once

#include <uthash.h>

#include "common/pbs/start_limits.h"

/* Any other clock's id is a digest of what its jobs have in common. */
enum {
    WAIT_STOPPED,
    WAIT_ALWAYS, /* no limit stops it */
    WAIT_OFF,    /* stopped, since eligible time is turned off */
    WAIT_SHARED, /* the least of the others */
};

/* One job's time. */
struct accrual {
    int64_t clock;
    int64_t seconds, reading; /* its own and the clock's, when it came to that clock */
};

/* Zeroed has never stopped, and so need not be stored or sent. */
struct wait_state {
    int64_t lost;    /* seconds, in the stops that are over */
    int64_t stopped; /* since when, or 0 */
};

/* What one member of a job asks for. */
struct wait_choice {
    const char *queue;
    const props *resources;
};

typedef VEC(struct wait_choice) wait_choices;

struct wait_clock {
    int64_t id;
    struct wait_state state;
    size_t holders;
    struct wait_terms *terms; /* NULL in one that was restored, until a job comes to it again */
    UT_hash_handle hh;
};

/* Zeroed but for the first three, it is empty. */
struct wait_clocks {
    void *context;
    struct start_limits (*limits_of)(void *context, const char *queue);
    void (*changed)(void *context, int64_t id); /* its state */

    struct wait_clock *by_id;
    struct wait_owner *owners[LIMIT_PROJECT + 1]; /* by scope and name */
    struct wait_owner *doubted;                   /* their limits are used otherwise than before */
    VEC(int64_t) to_review;
};

void wait_clocks_free(struct wait_clocks *clocks);

/* Zeroed if it is unknown. */
struct wait_state wait_clocks_state(const struct wait_clocks *clocks, int64_t id);
void wait_clocks_restore(struct wait_clocks *clocks, int64_t id, struct wait_state state);

/* A run of that owner has been counted in these limits, or out. */
void wait_clocks_note_run(struct wait_clocks *clocks, const struct start_limits *limits,
                          const struct limit_claim *owner);
void wait_clocks_doubt_all(struct wait_clocks *clocks);

/* Stops or restarts one clock that may need it. False if none is left. The caller may put that off,
 * so that an end and the start that follows it change nothing. */
bool wait_clocks_review_next(struct wait_clocks *clocks, int64_t now);

/* Each of these two moves a job to another clock, and is false if it was on that one. The first
 * takes one that is below WAIT_SHARED. The second's clock goes while some request could start. */
bool accrual_switch(struct wait_clocks *clocks, struct accrual *accrual, int64_t id, int64_t now);
bool accrual_follow(struct wait_clocks *clocks, struct accrual *accrual,
                    const struct limit_claim *owner, const wait_choices *requests, int64_t now);

/* For one that was read from a record. */
void accrual_restore(struct wait_clocks *clocks, const struct accrual *accrual);

void accrual_set(const struct wait_clocks *clocks, struct accrual *accrual, int64_t seconds,
                 int64_t now);

/* By the limits as they are, whether or not its clock has been reviewed. */
bool accrual_is_growing(const struct wait_clocks *clocks, const struct accrual *accrual);

/* What a clock shows at that time. */
int64_t wait_reading(struct wait_state state, int64_t time);

/* The job's time when its clock shows that. */
int64_t accrual_at(const struct accrual *accrual, int64_t reading);
int64_t accrual_read(const struct wait_clocks *clocks, const struct accrual *accrual, int64_t now);
