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

/* For runs that are all freed, where a look at what one has tells whether it may stay. Books again
 * those that may, the last first, and cuts the list to the rest. The trial needs no `fits`. */
void spare_each(const struct run_trial *trial,
                bool (*may_stay)(void *context, const struct run *run), run_list *runs);
