/* Things that are to go into a structure far larger than the processor's caches. That is several
 * times quicker if those that will lie together go in together. The keys need only be about right,
 * since they change no result. */
#pragma once

#include <stdint.h>

#include "common/base/vec.h"

struct batch_item {
    uint64_t group, place; /* the keys */
    void *thing;
};

typedef VEC(struct batch_item) item_batch;

static inline int batch_compare(const void *left, const void *right)
{
    const struct batch_item *a = left, *b = right;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static inline void batch_sort(item_batch *batch)
{
    if (batch->count > 1)
        qsort(batch->items, batch->count, vec_item_size(batch), batch_compare);
}
