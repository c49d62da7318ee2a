/* Use over time, in a fixed number of slots that widen as the runs cover more time. */
#pragma once

#include "common/pbs/charge.h"

enum {
    TIMELINE_SLOTS = 256
};

enum series {
    SERIES_HELD_CPUS,
    SERIES_BUSY_CPUS,
    SERIES_GPUS,
    SERIES_COUNT,
};

/* Zeroed is empty. */
struct timeline {
    int64_t first, last; /* the earliest start and the latest end */
    int64_t width;       /* of a slot, in seconds */
    double seconds[TIMELINE_SLOTS][SERIES_COUNT];
};

void timeline_add(struct timeline *timeline, const struct charge *charge);

/* The slot that begins at or holds `time`: where it ends, and how many were in use on average. */
int64_t timeline_slot_end(const struct timeline *timeline, int64_t time);
double timeline_level(const struct timeline *timeline, enum series series, int64_t time);
