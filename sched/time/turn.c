#include "sched/time/turn.h"

#include "common/base/heap.h"

static const struct level *or_zeroed(const struct level *level)
{
    static const struct level zeroed;
    return level ? level : &zeroed;
}

static int lowest_first(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int level_compare_bands(const struct level *a, const struct level *b)
{
    a = or_zeroed(a);
    b = or_zeroed(b);
    if (a->barred != b->barred)
        return a->barred - b->barred;
    if (a->scavenges != b->scavenges)
        return a->scavenges - b->scavenges;
    if (a->precedence != b->precedence)
        return lowest_first(b->precedence, a->precedence);
    if (a->preempted_at != b->preempted_at)
        return !b->preempted_at || (a->preempted_at && a->preempted_at < b->preempted_at) ? -1 : 1;
    return a->front != b->front ? b->front - a->front : lowest_first(b->tier, a->tier);
}

int level_compare(const struct level *a, const struct level *b)
{
    int order = level_compare_bands(a, b);
    return order ? order : lowest_first(or_zeroed(a)->rota, or_zeroed(b)->rota);
}

int level_compare_keys(const struct level *a, const struct level *b)
{
    a = or_zeroed(a);
    b = or_zeroed(b);
    for (size_t i = 0; i < a->key_count && i < b->key_count; i++)
        if (a->keys[i] != b->keys[i])
            return lowest_first(a->keys[i], b->keys[i]);
    return lowest_first((int64_t)a->key_count, (int64_t)b->key_count);
}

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
