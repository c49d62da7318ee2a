/* How long a member has waited, as job_sort_formula reads it. Like a fairshare factor, a clock has
 * one reading for each edition of the scores. */
#pragma once

#include "sched/state/jobs.h"

/* Zeroed is empty. */
struct ages {
    struct known_clock *clocks; /* those that have ever stopped */
};

void ages_free(struct ages *ages);

/* Takes a `clock` message. It counts from the next edition. */
void ages_read_clock(struct ages *ages, const wire_value *message);

/* `side` is the lowest bit of an edition, and `as_of` its time. */
void ages_begin_edition(struct ages *ages, size_t side, int64_t as_of);
int64_t ages_of(const struct ages *ages, const struct member *member, size_t side, int64_t as_of);
