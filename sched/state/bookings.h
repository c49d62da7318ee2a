/* What runs and proposals take up: nodes, pools and limits, at present and on the calendar. It is
 * kept up run by run, and built anew when the cluster has become stale. */
#pragma once

#include "sched/state/mirror.h"

/* `sign` is 1 to book and -1 to free. Does nothing while the cluster is stale. */
void bookings_count_run(struct mirror *mirror, const struct run *run, int sign);

/* The same for a trial that is undone. A scavenger stays on its lists. */
void bookings_try_run(struct mirror *mirror, const struct run *run, int sign);

void bookings_count_runs(struct mirror *mirror, const run_list *runs, int sign);

/* The runs and proposals in the queue, and in those whose home it is; with NULL, all. The caller
 * frees the list. */
run_list bookings_runs_in(const struct mirror *mirror, const struct queue *queue);

/* Reads the limits of the queue, or with NULL of the server, and counts what runs against them. */
void bookings_recount_limits(struct mirror *mirror, struct queue *queue);

/* Once the queue has other pools, another home or another reservation. */
void bookings_relink_shapes(struct mirror *mirror, const struct queue *queue);

void bookings_lay_reservation(struct mirror *mirror, struct reservation *reservation);

void bookings_rebuild(struct mirror *mirror);
void bookings_clear(struct mirror *mirror);

/* What the request of a shape that has had a cache is made from. */
struct request_text shape_text(const struct shape *shape);

/* Each is made on first use, and lasts until the mirror is next settled. Both also make the shape's
 * `cache` and `reservation` valid. */
struct request *shape_request(struct mirror *mirror, struct shape *shape);
struct fit_cache *shape_fit_cache(struct mirror *mirror, struct shape *shape);

/* What the shape takes from the pools if it is charged this in place of what it asked. */
draw_list shape_draws(const struct mirror *mirror, const struct shape *shape, const props *charge);
