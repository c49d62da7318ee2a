/* A job that has no chance itself is not visited, but it still has a turn to lend to a job that its
 * owner prefers. */
#pragma once

#include "sched/policy/search.h"

/* The first member that would lend its turn, of those that the search passes over on its way to
 * `next`; or NULL. */
struct member *lender_before(struct search *search, const struct member *next);
