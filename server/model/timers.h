/* When to look at a job again. An entry that is no longer needed is left to expire. */
#pragma once

#include <stdint.h>

#include "common/base/vec.h"

struct timer {
    int64_t at_ms;
    int64_t job;   /* 0 among the nodes' timers */
    int64_t index; /* of the run that it is about, if any */
};

struct timers {
    VEC(struct timer) heap;
};

void timers_add(struct timers *timers, struct timer timer);

/* 0 if there is none. */
int64_t timers_next_ms(const struct timers *timers);
struct timer timers_pop(struct timers *timers);

/* Of two times, where 0 is never. */
static inline int64_t sooner_ms(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}
