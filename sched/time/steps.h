/* A load that changes in steps over time. A load is a row of `width` amounts. Sums wrap and unwrap
 * exactly, whatever an operator forces. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vec.h"

struct step {
    int64_t time;
    uint32_t edges;   /* how many things begin or end then */
    uint32_t ends;    /* how many of those are holds that end */
    uint64_t readers; /* how many begin that read the load */
    uint64_t load[];  /* since the step before, until just before `time` */
};

/* Zeroed is no load at any time. There is none after the last step. */
struct steps {
    size_t width, count;
    VEC(uint64_t) words;
};

static inline size_t step_words(const struct steps *steps)
{
    return sizeof(struct step) / sizeof(uint64_t) + steps->width;
}

static inline struct step *step_at(const struct steps *steps, size_t index)
{
    return (struct step *)(steps->words.items + index * step_words(steps));
}

struct steps steps_copy(const struct steps *steps);

/* The first step after `time`, which has the load at that time; or the count. */
size_t steps_find(const struct steps *steps, int64_t time);

/* The index of the step at `time`, which is made if there is none. The caller counts its edge. */
size_t steps_open(struct steps *steps, size_t width, int64_t time);

/* Removes the step if it has no edges. */
void steps_close(struct steps *steps, size_t index);

/* Adds a load to the steps from `first` to `last`, or takes it away if `sign` is -1. */
void steps_add(struct steps *steps, size_t first, size_t last, const uint64_t *load, int sign);

void steps_remove(struct steps *steps, size_t first, size_t count);
