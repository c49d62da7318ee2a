#include "sched/time/turn.h"

#include "common/base/heap.h"

static inline bool goes_before(const void *a, const void *b)
{
    return turn_before(&(*(struct turn_item *const *)a)->turn,
                       &(*(struct turn_item *const *)b)->turn);
}

static void note_slot(void *item, size_t index)
{
    (*(struct turn_item **)item)->slot = index + 1;
}

static const struct heap_order by_turn = {goes_before, note_slot};

void turn_heap_put(turn_heap *items, struct turn_item *item)
{
    if (item->slot)
        heap_replace(items, &by_turn, item->slot - 1, item);
    else
        heap_push(items, &by_turn, item);
}

void turn_heap_remove(turn_heap *items, struct turn_item *item)
{
    if (item->slot)
        heap_remove(items, &by_turn, item->slot - 1);
    item->slot = 0;
}

void turn_heap_clear(turn_heap *items)
{
    vec_each(item, items)
        (*item)->slot = 0;
    vec_free(items);
}
