/* What a job does with a turn: which of its members starts, or else is booked, and where. */
#pragma once

#include "sched/policy/offer.h"

/* Zeroed, with a mirror, is ready. It serves one turn after another. */
struct choice {
    struct mirror *mirror;
    struct offer best; /* its member is NULL if there is none */
    struct offer trial;
    VEC(struct member *) members; /* those that were weighed */
    size_t placing_visits, bettering_visits, unplaced_visits;
};

void choice_free(struct choice *choice);

/* Weighs `first`, whose turn it is and which no limit stops, and the later members that share its
 * turn. `held` is the place that the job took at an earlier turn of this pass, lifted, or NULL.
 * False if the job needs a place, and the pass cannot afford to search for one. */
bool choose(struct choice *choice, struct member *first, const struct top_job *held, bool may_wait);

/* For a set that has no place and could start as `at_once`: the faster member that earliest_finish
 * would rather wait for, or NULL. */
const struct member *choice_worth_awaiting(struct choice *choice, const struct offer *at_once);

/* For a job that could start now as `best`: the start of a scavenger member that it prefers to
 * that, or NULL. */
const struct offer *choice_scavenger_instead(struct choice *choice);

/* Whether its queue and the run limits let the member start. */
bool member_is_allowed(struct mirror *mirror, const struct member *member);

/* Whether the member's start would put a top job over a run limit. */
bool would_crowd_top_job(struct mirror *mirror, const struct member *member,
                         struct limit_breach *breach);
