/* Every waiting member in the order of turns, whatever stops it, for those who read the order
 * between passes: estimates, and the renewal of scores. A member's turn must not change while it
 * is here, except by line_set_rank. */
#pragma once

#include "sched/state/jobs.h"

/* A sorted list, cut into blocks so that a change moves only a few. */
typedef VEC(struct member *) line_block;
typedef VEC(line_block) line_list;

/* Zeroed is empty. It owns nothing once every job is removed. */
struct line {
    line_list by_turn;
    line_list by_owner; /* then by level, then by job priority, highest first, then by turn */
};

/* Each does nothing if that is so already. */
void line_add(struct line *line, struct candidate *job);
void line_remove(struct line *line, struct candidate *job);

typedef VEC(struct candidate *) candidate_list;

/* These are quicker for many. None of `jobs` is in the line. */
void line_add_all(struct line *line, const candidate_list *jobs);
void line_clear(struct line *line);

/* The member need not be in the line. */
void line_set_rank(struct line *line, struct member *member, int64_t rank);

/* A place in `by_owner`. */
struct line_key {
    const char *owner; /* interned */
    int64_t priority;
    struct turn turn;
};

/* It is valid until the line changes. */
struct line_walk {
    const line_list *list;
    size_t block, at;
};

/* Each begins with the first member that is not before `from`. A NULL turn is before all. */
struct line_walk line_by_turn(const struct line *line, const struct turn *from);
struct line_walk line_by_owner(const struct line *line, struct line_key from);

/* NULL at the end. */
struct member *line_next(struct line_walk *walk);

/* The last by turn, or NULL. */
const struct member *line_last(const struct line *line);
