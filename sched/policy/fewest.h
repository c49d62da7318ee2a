/* Which runs must stop for something to fit. The caller keeps the books, and says what fits. */
#pragma once

#include "sched/state/bookings.h"

struct run_trial {
    /* Frees what the run has if `sign` is -1, and books it again if it is 1. */
    void (*count)(void *context, const struct run *run, int sign);
    bool (*fits)(void *context);
    void *context;
    size_t most_tests; /* 0, or after this many it spares no more runs */
};

/* `runs` are those that may be stopped, in the order in which they should go. It cuts the list to
 * those that are needed: none can be spared, and a later one is spared before an earlier one.
 * These stay freed, and the last call of `fits` has seen just that.
 *
 * False, with all booked again, if even all of them are not enough. */
bool fewest_runs(const struct run_trial *trial, run_list *runs);
