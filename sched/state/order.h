/* Whose turn it is. Waiting members lie in lanes, one for each shape, identity and job priority; a
 * shape keeps a heap of its lanes; and a pass keeps a heap of the shapes that are in play. A shape
 * that does not fit leaves the pass in one step, however many wait for it, and a lane that a limit
 * stops is parked until that may have changed. */
#pragma once

#include "sched/state/line.h"

/* Zeroed is empty. It owns nothing once every candidate is removed and every name released. */
struct order {
    struct line line;      /* order_move keeps its ranks; updates.c adds and removes */
    struct shape *waiting; /* a list of the shapes that have members here */
    size_t waiting_count;
    turn_heap in_play;
    struct lane *lanes;
    struct owner *owners;
    struct parking *parkings;
    turn_heap skipped; /* lanes that are parked for this pass alone */
};

/* Adds the members that are outside. The caller has set their turns. */
void order_add(struct order *order, struct candidate *candidate);

/* Does nothing if it is outside. */
void order_remove(struct order *order, struct candidate *candidate);

/* Takes one member out until the next order_add. */
void order_set_aside(struct order *order, struct member *member);

/* Parks the member's lane until its interned `name` is released, or for this pass if that is NULL.
 */
void order_park(struct order *order, const struct member *member, const char *name);

/* For use between passes. */
void order_release(struct order *order, const char *name);
void order_release_all(struct order *order);

/* These bring a waiting shape into the pass, take it out, and take out all. */
void order_enter(struct order *order, struct shape *shape);
void order_pass_over(struct order *order, struct shape *shape);
void order_end_pass(struct order *order);

/* The first member of the shapes in play, or NULL. */
struct member *order_first(const struct order *order);

/* The member in play, of the same owner and level with it, that the owner would most like to start
 * before `member`: one of a job with a higher priority. NULL if there is none. */
struct member *order_preferred(const struct member *member);

/* Gives a candidate another rank. One that lends its turn to a preferred job takes that job's, so
 * that their owner gets no more turns, and no earlier ones, by setting priorities. */
void order_move(struct order *order, struct candidate *candidate, int64_t rank);
