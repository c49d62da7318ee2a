/* Turns, and a heap of them from which any one can be removed. A zeroed heap is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vec.h"

/* What many turns have in common. The fields are compared in this order. See state/levels.h. */
struct level {
    bool barred; /* by job_sort_formula_threshold; these two last */
    bool scavenges;
    int64_t precedence;   /* for preemption; highest first */
    int64_t preempted_at; /* the earliest first, and 0, for never, last */
    bool front;
    int64_t tier; /* the queue's priority; highest first */
    int64_t rota; /* under round_robin, the number of the queue whose turns it takes; or 0 */

    /* Of job_sort_key, lowest first. These come after the turn's score. */
    size_t key_count;
    const int64_t *keys;
};

/* Each is like strcmp, and takes NULL for a zeroed level. The first leaves out the rota and the
 * keys, and the second the keys. */
int level_compare_bands(const struct level *a, const struct level *b);
int level_compare(const struct level *a, const struct level *b);
int level_compare_keys(const struct level *a, const struct level *b);

/* A place in the order of starts. `edition` is compared first, and then the rest in this order. */
struct turn {
    const struct level *level;
    double score; /* highest first; the rest lowest first */
    int64_t rank;
    int64_t job;
    int32_t subjob;
    uint16_t position; /* among the job's members */
    uint16_t edition;  /* of the score; the latest first. It wraps around. See priority.h */
};

/* The first field of whatever it orders, so that a pointer to one is a pointer to the other. */
struct turn_item {
    struct turn turn;
    size_t slot; /* from 1; 0 outside a heap */
};

typedef VEC(struct turn_item *) turn_heap;

static inline bool turn_before(const struct turn *a, const struct turn *b)
{
    if (a->edition != b->edition)
        return (int16_t)(a->edition - b->edition) > 0;
    int order = a->level == b->level ? 0 : level_compare(a->level, b->level);
    if (order)
        return order < 0;
    if (a->score != b->score)
        return a->score > b->score;
    if (a->level != b->level)
        return level_compare_keys(a->level, b->level) < 0;
    if (a->rank != b->rank)
        return a->rank < b->rank;
    if (a->job != b->job)
        return a->job < b->job;
    return a->subjob != b->subjob ? a->subjob < b->subjob : a->position < b->position;
}

static inline bool turns_are_level(const struct turn *a, const struct turn *b)
{
    return a->edition == b->edition && a->level == b->level && a->score == b->score;
}

/* A turn that is before all others of that level. */
static inline struct turn level_start(const struct turn *turn)
{
    return (struct turn){turn->level, turn->score, INT64_MIN, .edition = turn->edition};
}

static inline bool turn_is_barred(const struct turn *turn)
{
    return turn->level && turn->level->barred;
}

/* NULL if empty. */
static inline struct turn_item *turn_heap_first(const turn_heap *items)
{
    return items->count ? items->items[0] : NULL;
}

/* Adds the item, or moves it after its turn has changed. */
void turn_heap_put(turn_heap *items, struct turn_item *item);

/* Does nothing if the item is outside. */
void turn_heap_remove(turn_heap *items, struct turn_item *item);
void turn_heap_clear(turn_heap *items);
