/* A binary heap in a VEC, whose first item is the one that goes before all others. It is inline so
 * that a constant `order` costs no calls. The macros evaluate `vec` more than once. */
#pragma once

#include <stdbool.h>

#include "common/base/vec.h"

/* Both are given pointers to items. */
struct heap_order {
    bool (*before)(const void *a, const void *b);
    void (*seated)(void *item, size_t index); /* told of each move, unless NULL */
};

static inline void heap_seat(const struct heap_order *order, char *items, size_t size, size_t index,
                             const void *item)
{
    memcpy(items + index * size, item, size);
    if (order->seated)
        order->seated(items + index * size, index);
}

/* Seats `item` at the free `index`, or as far above or below as the order requires. */
static inline __attribute__((always_inline)) void heap_sift(const struct heap_order *order,
                                                            char *items, size_t size, size_t count,
                                                            size_t index, const void *item)
{
    for (; index && order->before(item, items + (index - 1) / 2 * size); index = (index - 1) / 2)
        heap_seat(order, items, size, index, items + (index - 1) / 2 * size);
    for (size_t child = 2 * index + 1; child < count; index = child, child = 2 * index + 1) {
        if (child + 1 < count && order->before(items + (child + 1) * size, items + child * size))
            child++;
        if (!order->before(items + child * size, item))
            break;
        heap_seat(order, items, size, index, items + child * size);
    }
    heap_seat(order, items, size, index, item);
}

/* Puts `item` in place of the one at `index`. It may be the same, with another key. */
#define heap_replace(vec, order, index, item)                                                      \
    do {                                                                                           \
        __typeof__(*(vec)->items) sifted_ = (item);                                                \
        heap_sift(order, (char *)(vec)->items, vec_item_size(vec), (vec)->count, index, &sifted_); \
    } while (0)

#define heap_push(vec, order, item)                                                                \
    do {                                                                                           \
        vec_push(vec, item);                                                                       \
        heap_replace(vec, order, (vec)->count - 1, (vec)->items[(vec)->count - 1]);                \
    } while (0)

#define heap_remove(vec, order, index)                                                             \
    do {                                                                                           \
        if ((index) < --(vec)->count)                                                              \
            heap_replace(vec, order, index, (vec)->items[(vec)->count]);                           \
    } while (0)
