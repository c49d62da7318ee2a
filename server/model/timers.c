#include "server/model/timers.h"

#include "common/base/heap.h"

static bool is_sooner(const void *a, const void *b)
{
    return ((const struct timer *)a)->at_ms < ((const struct timer *)b)->at_ms;
}

static const struct heap_order by_time = {.before = is_sooner};

void timers_add(struct timers *timers, struct timer timer)
{
    heap_push(&timers->heap, &by_time, timer);
}

int64_t timers_next_ms(const struct timers *timers)
{
    return timers->heap.count ? timers->heap.items[0].at_ms : 0;
}

struct timer timers_pop(struct timers *timers)
{
    struct timer first = timers->heap.items[0];
    heap_remove(&timers->heap, &by_time, 0);
    return first;
}
