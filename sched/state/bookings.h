/* What runs and proposals take up: nodes, pools and limits, at present and on the calendar. It is
 * kept up run by run, and built anew when the cluster has become stale. */
#pragma once

#include "sched/state/mirror.h"

/* `sign` is 1 to book and -1 to free. Does nothing while the cluster is stale. */
void bookings_count_run(struct mirror *mirror, const struct run *run, int sign);

/* Whether this change of an object's attributes makes the cluster stale. */
bool bookings_depends_on_change(const props *before, const props *after);

void bookings_rebuild(struct mirror *mirror);
void bookings_clear(struct mirror *mirror);

/* What its request is made from. */
struct request_text demand_text(const struct mirror *mirror, const struct demand *demand);

/* Each is made on first use. Both also make the shape's `draws` and `reservation` valid. */
struct request *shape_request(struct mirror *mirror, struct shape *shape);
struct fit_cache *shape_fit_cache(struct mirror *mirror, struct shape *shape);

/* What the shape takes from the pools if it is charged this in place of what it asked. */
draw_list shape_draws(const struct mirror *mirror, const struct shape *shape, const props *charge);
