/* A copy of the calendar without its waiting jobs, on which any number of starts can be laid out.
 * Starts that are alike are laid out together: each track takes one after another, so the cost
 * follows how many can run at once, and not how many there are. */
#pragma once

#include "sched/policy/offer.h"
#include "sched/policy/plan_pools.h"

/* `width` copies of the offer at a time, back to back. */
struct track {
    struct turn_item next; /* for the caller */
    struct offer offer;    /* it has no nodes within a reservation */
    int64_t width, starts;
    struct booking trial;
};

/* In the order of their first starts. */
typedef VEC(struct track *) track_list;

struct plan {
    struct mirror *mirror;
    struct calendar *calendar;
    struct plan_pools pools;
    VEC(struct booking *) bookings;
    uint64_t work; /* reckoned, in the units of expr_work */
    size_t holds;
};

/* The mirror has just had a pass, and stays as it is until plan_end. */
struct plan plan_begin(struct mirror *mirror);
void plan_end(struct plan *plan);

/* Whether it has done all the work that it may. */
bool plan_is_spent(const struct plan *plan);

/* The member's earliest start, if that is before `before`, whether or not its queue is started. */
bool plan_offer(struct plan *plan, const struct member *member, int64_t before,
                struct offer *offer);

/* Finds room for `count` starts of the job, and books nothing. `place` is the job's own on the real
 * calendar, or NULL. Gives the time of the last start, or END_OF_TIME if not all can be foreseen.
 */
int64_t plan_find(struct plan *plan, const struct candidate *job, const struct top_job *place,
                  int64_t count, track_list *tracks);
void plan_book(struct plan *plan, const track_list *tracks);

void tracks_free(track_list *tracks);
