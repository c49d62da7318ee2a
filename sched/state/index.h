/* A tree of requests in which those that are alike lie together, so that one test can rule out
 * many.
 *
 * A leaf's key is its cohort, the kind of its region, the exponents of its measures, its region,
 * and then the rest of its measures. Their bits are taken in turn, from the highest. Each inner
 * cell splits at the first bit in which its leaves differ, so the tree needs no balancing. Turns
 * are no part of the key: a cell only knows the first one below it. */
#pragma once

#include "sched/state/batch.h"
#include "sched/state/jobs.h"

/* Cohorts that share a common one agree in this many of their numbers' highest bits. */
enum {
    COMMON_BITS = 32
};

/* What ends a cell's dismissal. */
enum lapse {
    LAPSE_AT_END = 1,
    LAPSE_AT_START = 2,
    LAPSE_AT_START_ELSEWHERE = 4, /* on a node that had not changed since the last pass */
    LAPSE_AT_RELEASE = 8,         /* of the owner of its cohort; this one outlasts the pass */
};

struct cell {
    struct cell *parent, *sides[2];
    struct member *first; /* of those below that are not dismissed, or NULL */

    /* Each also holds for all the cells below, and is 0 for never. */
    uint64_t refused_in;  /* the last pass in which none could start for lack of room */
    uint64_t hopeless_in; /* the mirror's capacity_stamp when none had a start at any time */

    const struct region *region; /* of all below, or NULL if they have several */
    uint16_t split;
    uint8_t traits;        /* those of any family below */
    uint8_t dismissed : 4; /* 0, or the lapses that end it */
    uint8_t lapses : 4;    /* those of this cell and of all below */
    float least[MEASURES];
};

struct leaf {
    struct cell cell;
    uint64_t cohort, number; /* with the measures, the key */
    struct member *head;     /* may be NULL */
};

static inline bool cell_is_leaf(const struct cell *cell)
{
    return !cell->sides[0];
}

/* Whether all below have the same common cohort; the same cohort; and the same kind of region too.
 */
bool cell_has_one_common(const struct cell *cell);
bool cell_has_one_cohort(const struct cell *cell);
bool cell_has_one_kind(const struct cell *cell);

/* The caller has set the key, which no other leaf has, its region and its traits. */
void index_insert(struct cell **root, struct leaf *leaf);
void index_remove(struct cell **root, struct leaf *leaf);

/* The same as index_insert, in two steps, and quicker for many. The second empties the batch. */
void index_enlist(item_batch *batch, struct leaf *leaf);
void index_insert_all(struct cell **root, item_batch *batch);

/* Works out what a cell takes from those below it, once they are up to date. */
void cell_refresh(struct cell *cell);

/* The same for a leaf that has changed, and for all above it. */
void leaf_refresh(struct leaf *leaf);

/* Forgets that it was refused, or was hopeless. */
void leaf_doubt(struct leaf *leaf);

/* Ends the dismissals that have one of these lapses. `root` may be NULL. */
void index_restore(struct cell *root, unsigned lapses);

/* The same for one cohort, and for LAPSE_AT_RELEASE. */
void index_release(struct cell *root, uint64_t cohort);
