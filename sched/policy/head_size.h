/* How much of the line an estimate may read. */
#pragma once

#include "sched/state/mirror.h"

enum {
    WAIT_LIST_JOBS = 20000,
    /* Of members. Those of sets, and jobs that can never run, are more than WAIT_LIST_JOBS. */
    WAIT_LIST_VISITS = 10 * WAIT_LIST_JOBS,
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
