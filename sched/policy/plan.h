/* A copy of the calendar without its waiting jobs, on which any number of starts can be laid out.
 * Starts that are alike are laid out together: each track takes one after another, so the cost
 * follows how many can run at once, and not how many there are. */
#pragma once

#include "sched/policy/offer.h"
#include "sched/policy/plan_pools.h"
#include "sched/policy/plan_spending.h"

/* `width` copies of the offer at a time, back to back. */
struct track {
    struct turn_item next; /* for the caller */
    struct offer offer;    /* it has no nodes within a reservation */
    int64_t width, starts;
    struct booking trial;
};

/* In the order of their first starts. */
typedef VEC(struct track *) track_list;

/* The search for room for `count` starts of a job. The caller sets those two, and zeroes the rest.
 */
struct layout {
    const struct candidate *job;
    int64_t count;
    track_list tracks;
    int64_t last; /* the time of the last start, or END_OF_TIME if not all can be foreseen */
};

struct plan {
    struct mirror *mirror;
    struct calendar *calendar;
    struct plan_pools pools;
    struct plan_spending spending;
    VEC(struct booking *) bookings;
    uint64_t work;     /* reckoned, in the units of expr_work */
    uint64_t pause_at; /* the `work` at which a call gives way, to be made again later */
    size_t holds;
};

/* The mirror has just had a pass. The plan may be used after later passes too, until the mirror's
 * rules_stamp or the cluster's arrangement changes. */
struct plan plan_begin(struct mirror *mirror);
void plan_end(struct plan *plan);

/* It must have given true before anything is laid out. False at a pause. */
bool plan_prepare(struct plan *plan);

/* No plan gets further than this many searches. */
size_t plan_most_searches(const struct mirror *mirror);

/* Whether it has done all the work that it may. */
bool plan_is_spent(const struct plan *plan);

/* The member's earliest start, if that is before `before`, whether or not its queue is started. */
bool plan_offer(struct plan *plan, const struct member *member, int64_t before,
                struct offer *offer);

/* Finds the tracks, and books nothing. False at a pause. */
bool plan_find(struct plan *plan, struct layout *layout);
void plan_book(struct plan *plan, const track_list *tracks);

void layout_free(struct layout *layout);
