/* The search for a request's earliest start. It sweeps forward through the times at which something
 * ends, looks only at the nodes where it does, and asks the placer when they add up to enough. */
#pragma once

#include "sched/time/window.h"

/* A start within a span that begins after the present, with its nodes; or END_OF_TIME. */
int64_t forecast_start(struct calendar *calendar, struct fit_cache *fit, const draw_list *draws,
                       int64_t duration, struct span within, node_list *nodes);

/* For a request that had no such start when the calendar's `gained` had this stamp: whether a node
 * has gained room that could give it one. Its filters do not read occupancy. */
bool forecast_may_improve(const struct calendar *calendar, const struct request *request,
                          int64_t duration, struct span within, uint64_t gains_seen);
