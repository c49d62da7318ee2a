/* Whose turn it is. Waiting members lie in lanes, one for each shape, owner and job priority; a
 * shape keeps a heap of its lanes; and a pass keeps a heap of the shapes that are in play. A shape
 * that does not fit leaves the pass in one step, however many wait for it. */
#pragma once

#include "sched/jobs.h"

/* Zeroed is empty. It owns nothing once every candidate is removed. */
struct order {
    struct shape *waiting; /* a list of the shapes that have members here */
    size_t waiting_count;
    heap in_play;
    struct lane *lanes;
    struct owner *owners;
};

/* The caller has set the tier of each member's turn, never above that of one before it. */
void order_add(struct order *order, struct candidate *candidate);

/* Does nothing if it is outside. */
void order_remove(struct order *order, struct candidate *candidate);

/* These bring a waiting shape into the pass, take it out, and take out all. */
void order_enter(struct order *order, struct shape *shape);
void order_pass_over(struct order *order, struct shape *shape);
void order_end_pass(struct order *order);

/* The first member of the shapes in play, or NULL. */
struct member *order_first(const struct order *order);

/* The member in play, of the same owner and tier, that the owner would most like to start before
 * `member`: one of a job with a higher priority. NULL if there is none. */
struct member *order_favourite(const struct member *member);

/* Moves a candidate back to the place of the one to which it gave its turn. Its owner thus gets no
 * more turns, and no earlier ones, by setting priorities. */
void order_yield(struct order *order, struct candidate *candidate, const struct member *favourite);
