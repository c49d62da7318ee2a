/* A set that prefers a scavenger member starts that at the turn of its ordinary one. A job behind
 * it may need the same room, and would stop it at once. So such a start is only tentative until the
 * pass ends. If it is withdrawn, the set takes its ordinary member in the next pass. */
#pragma once

#include "sched/state/bookings.h"

struct tentative_start {
    struct offer offer;
    struct run *proposal;
};

typedef VEC(struct tentative_start) tentative_list;

/* Proposes it, but leaves it out of the mirror's `plans`. */
void tentative_add(tentative_list *starts, struct mirror *mirror, const struct offer *offer);

/* Withdraws those that are among the runs. True if there were any. */
bool tentative_withdraw(tentative_list *starts, struct mirror *mirror, const run_list *runs);

/* The same for those that are in the way of what was booked or started after them. */
bool tentative_withdraw_late(tentative_list *starts, struct mirror *mirror);

/* Whether the member's job keeps the place that it holds, and does not start as this scavenger. */
bool keeps_its_place(const struct mirror *mirror, const struct member *member);
