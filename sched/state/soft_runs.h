/* The runs that are booked by a soft_walltime. Each is booked further as it outlives that. */
#pragma once

#include "sched/state/bookings.h"

/* As a run comes into the mirror's table, and as it leaves. Any other run is passed over. */
void soft_runs_add(struct mirror *mirror, struct run *run);
void soft_runs_remove(struct mirror *mirror, struct run *run);

/* Books those that have outlived their estimates for longer. */
void soft_runs_extend(struct mirror *mirror);

/* When the next will have, or 0. */
int64_t soft_runs_next_due(const struct mirror *mirror);

/* Adds those whose bookings depend on when reservations begin, unless they are in the queue. */
void soft_runs_list(const struct mirror *mirror, const struct queue *queue, run_list *runs);
