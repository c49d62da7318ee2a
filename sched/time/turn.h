/* Turns, and a heap of them from which any one can be removed. A zeroed heap is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vec.h"

/* A place in the order of starts. `edition` is compared first, and then the rest in this order. */
struct turn {
    int64_t tier; /* these two highest first; the rest lowest first */
    double score;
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
    if (a->tier != b->tier)
        return a->tier > b->tier;
    if (a->score != b->score)
        return a->score > b->score;
    if (a->rank != b->rank)
        return a->rank < b->rank;
    if (a->job != b->job)
        return a->job < b->job;
    return a->subjob != b->subjob ? a->subjob < b->subjob : a->position < b->position;
}

static inline bool turns_are_level(const struct turn *a, const struct turn *b)
{
    return a->edition == b->edition && a->tier == b->tier && a->score == b->score;
}

/* A turn that is before all others of that level. */
static inline struct turn level_start(const struct turn *turn)
{
    return (struct turn){turn->tier, turn->score, INT64_MIN, .edition = turn->edition};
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
