/* Scavengers are the jobs of preemptible queues. Their runs are left out of the mirror's occupancy,
 * its calendar, and the server's limits and pools, so that all else is planned as if they did not
 * exist. These books have them. bookings.c keeps both. */
#pragma once

#include "sched/state/mirror.h"

/* The mirror has one while some queue is preemptible, until the cluster becomes stale. */
struct scavengers {
    VEC(const struct queue *) queues;

    /* Of every run, ordinary or not. */
    struct occupancy *all;
    struct limiters limiters; /* the server's */

    /* Of the scavengers that are not stopping. */
    struct occupancy *staying;
    int64_t *drawn; /* from each of the mirror's pools */

    /* In the order of their starts. */
    run_list running, stopping;
    run_list *on_node; /* by row, of both */
    run_list resuming; /* the ordinary runs that wait to resume */

    int64_t *preempting;        /* by row, the chunks of ordinary runs that await their victims */
    uint64_t searched, cleared; /* the last of the changes in `all` that those have seen */
    int64_t weighed_at;         /* when clearing.c last weighed pools and limits */
    uint64_t weighed_in;        /* the first pass of that second to do so */
};

/* NULL if no queue is preemptible. */
struct scavengers *scavengers_create(struct mirror *mirror);
void scavengers_free(struct scavengers *scavengers);

/* One that cannot be stopped is in everyone's way, as an ordinary run is. */
static inline bool run_is_scavenger(const struct run *run)
{
    return run->shape->queue->preemptible && !run->fixed;
}

/* Each counts a run in, or out if `sign` is negative. */
void scavengers_list_run(struct mirror *mirror, const struct run *run, int sign);
void scavengers_count_chunks(struct scavengers *scavengers, const struct run *run,
                             const struct stretch *chunks, int sign);
void scavengers_count_draws(struct mirror *mirror, const struct run *run, int sign);

/* Sorts the runs into the order in which they should go, and leaves each only once: those that are
 * stopping, and then the latest to start. */
void scavengers_sort(run_list *runs);

/* What must be free for a scavenger of the queue to start now: its walltime, or if that is less,
 * long enough that it need not be stopped at once. */
struct span scavenger_span(const struct mirror *mirror, const struct queue *queue,
                           int64_t walltime);

/* What the charge takes from one of the mirror's pools. */
int64_t charge_on_pool(const props *charge, const struct pool *pool);

/* Whether the server's pools have the charge for a scavenger, beside what is booked for soon. */
bool scavenger_pools_admit(const struct mirror *mirror, const struct queue *queue,
                           const props *charge, struct limit_breach *breach);
