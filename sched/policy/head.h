/* The head of the line as data, and how long it may be. wait_list.h makes one. */
#pragma once

#include "sched/state/mirror.h"

enum {
    WAIT_LIST_JOBS = 20000,
    /* Of members. Those of sets, and jobs that can never run, are more than WAIT_LIST_JOBS. */
    WAIT_LIST_VISITS = 10 * WAIT_LIST_JOBS,
};

struct waiter {
    struct turn turn;
    struct candidate *job;
    int64_t count;           /* of its starts */
    int64_t from;            /* the first moment at which a member is in play, or 0 */
    bool continues, goes_on; /* its job has starts in earlier waiters; in later ones */
};

typedef VEC(struct waiter) waiter_list;

/* A part of the line, with both its ends. */
struct segment {
    struct turn first, last;
    bool whole; /* it reaches the end of its rota */
};

struct wait_list {
    waiter_list waiters;
    bool complete;       /* nothing waits behind them */
    int64_t least_ahead; /* so many jobs are ahead of one that is too far back to be here */

    struct mirror *mirror;
    struct candidate *asked;
    bool choosing;
    struct turn next, last; /* the part of the head, or of a segment, that is yet to be read */
    VEC(struct segment) segments; /* under round_robin, the head is these */
    size_t segments_begun;
    VEC(struct job_key) keys;
    struct favourites *favourites;
    size_t visits;
};

struct head_size {
    size_t jobs, visits;
};

static inline bool counts_as_a_job(const struct mirror *mirror, const struct member *member)
{
    const struct candidate *job = member->candidate;
    return member->item.turn.position == 0 && !job->hopeless &&
           !(job->upcoming && candidate_find(mirror->candidates, job->key));
}

/* Gives whether the member counts as a job. */
static inline bool head_count(struct head_size *size, const struct mirror *mirror,
                              const struct member *member)
{
    bool counts = counts_as_a_job(mirror, member);
    size->jobs += counts;
    size->visits++;
    return counts;
}

static inline bool head_is_full(const struct head_size *size)
{
    return size->jobs >= WAIT_LIST_JOBS || size->visits >= WAIT_LIST_VISITS;
}

/* Whether no member of the line has an estimate from this one on: scavengers and barred members
 * come last in an edition. NULL is the end of the line. */
static inline bool is_past_all(const struct mirror *mirror, const struct member *member)
{
    const struct level *level = member ? member->item.turn.level : NULL;
    return !level || level->scavenges || (level->barred && !mirror->renewal.under_way);
}
