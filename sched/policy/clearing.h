/* Stops scavengers in time for what is booked on the calendar: each gets its TERM its kill_delay
 * before a top job or a reservation needs what it has. */
#pragma once

#include "sched/state/mirror.h"

/* Follows a pass. It also clears what ordinary runs have been put on top of. */
void clear_scavengers(struct mirror *mirror, struct writer *out);

/* When time alone calls for that again, or 0. */
int64_t next_clearing(const struct mirror *mirror);
