/* What waits. Members lie in lanes, one for each shape and cohort, and each a heap of turns. The
 * lanes are the leaves of the index, in which a pass finds the first member that has a chance.
 *
 * A lane is filed under its queue's common cohort, until a limit on its identity stops it. From
 * then on it is filed under its own, so that one refusal passes over all of those. A cohort that
 * outranks another of its owner's has an index of its own too, in which a pass looks for whom to
 * lend a turn. */
#pragma once

#include "common/base/hash_index.h"
#include "sched/state/cohorts.h"
#include "sched/state/line.h"

struct lane_key {
    struct shape *shape;
    struct cohort *cohort;
};

struct lane {
    struct leaf leaf;
    struct leaf *own; /* in its cohort's index, or NULL */
    struct lane_key key;
    struct outline *outline;  /* NULL, or in place of its shape's */
    turn_heap others;         /* its members but for the leaf's head */
    struct lane *prev, *next; /* in its cohort */
    uint8_t charges;          /* how many of them its key has */
    bool emptied;
    bool rests; /* see policy/preemptors.h */
};

/* A resource that a pool or a limit counts. */
struct charge {
    const char *name; /* interned; NULL for the cost to a budget */
    enum value_type type;
};

/* Zeroed is empty. It owns nothing once every candidate is removed, and it is reset. */
struct order {
    struct line line; /* order_move keeps its ranks; updates.c adds and removes */
    struct cell *index;
    struct hash_index lanes;
    uint64_t lanes_made;
    VEC(struct lane *)
    emptied; /* each is dropped at the next tidying, unless it has filled again */
    struct cohorts cohorts;
    bool has_outranking; /* some cohort has outranked another */
    struct charge charges[MAX_CHARGES];
    uint8_t charge_count;
    struct prices *prices; /* NULL unless budgets are on. Then the first charge is the cost */

    /* For search.h. */
    uint64_t changes_seen, gains_seen; /* of the occupancy and the calendar, by the last pass */
    node_list vacated;                 /* by the top jobs in that pass */
};

/* Adds the members that are outside and not barred. They are prepared, and have their turns. */
void order_add(struct order *order, struct candidate *candidate);
void order_add_all(struct order *order, const candidate_list *candidates);

/* Does nothing if it is outside. */
void order_remove(struct order *order, struct candidate *candidate);

/* Takes one member out until the next order_add. */
void order_set_aside(struct order *order, struct member *member);

/* Gives a candidate another rank. One that lends its turn to a preferred job takes that job's, so
 * that their owner gets no more turns, and no earlier ones, by setting priorities. */
void order_move(struct order *order, struct candidate *candidate, int64_t rank);

/* The cohort under which the index has the lane. */
const struct cohort *lane_filed_under(const struct lane *lane);

const struct outline *lane_outline(const struct lane *lane);

/* Files the lane by the outline of another part, which it takes. */
void order_refile(struct order *order, struct catalog *catalog, struct lane *lane,
                  struct outline *outline);

/* Takes the member's lane out of the pass. `lacks_room` is whether only a change on a node can let
 * it start. `hopeless_in` is as in a cell. */
void order_pass_over(struct order *order, const struct member *member, bool lacks_room,
                     uint64_t hopeless_in);

/* Takes the lane out of the pass, with all that the same limit or pool must stop. `refusal` says
 * which those are, but for how much they ask. If `lasting`, a limit on its identity stops them
 * until that is released. True if the lane had to be filed anew. */
bool order_refuse(struct order *order, const struct member *member,
                  const struct limit_breach *breach, struct refusal refusal, bool lasting);

/* A lane that rests is filed under its own cohort, which has one rank. True if it had to be filed
 * anew. */
bool order_rest(struct order *order, struct lane *lane, bool rests);

/* The rest are for use between passes. */

/* A run of this interned user, group or project has ended. */
void order_release(struct order *order, const char *name);

/* Anything may be able to start, although no node has changed. */
void order_release_all(struct order *order);

/* Drops the lanes that are empty. */
void order_tidy(struct order *order, struct catalog *catalog);

/* The same once every candidate is removed, for a new arrangement of the cluster. */
void order_reset(struct order *order, struct catalog *catalog);

/* Right after that. With `prices`, which may be NULL, one refusal by a budget stands for many. */
void order_file_by_cost(struct order *order, struct prices *prices);
