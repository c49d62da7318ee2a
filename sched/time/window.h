/* Where a request fits throughout a span of the calendar. Amounts are judged at their peak, and
 * filters by what is assigned at the span's start. Nothing here books anything. */
#pragma once

#include "sched/cluster/fit_cache.h"
#include "sched/time/calendar.h"

struct window {
    struct calendar *calendar;
    struct fit_cache *fit; /* in the present; its request has no fault */
    struct span span;
};

/* How many chunks of a part an eligible node can take. Leaves its peak in the calendar's view. */
size_t window_room(const struct window *window, const struct part *part, size_t node);

/* Whether a placement that was found for this request is still good. */
bool window_allows(const struct window *window, const node_list *nodes);

/* The same for one that has a booking with this span, which is lifted. It looks only at the nodes
 * that have changed since booking_note_fit. */
bool window_still_allows(const struct window *window, const node_list *nodes,
                         const struct booking *booking);

/* On failure `nodes` holds nothing of use. */
bool window_place(const struct window *window, node_list *nodes);
