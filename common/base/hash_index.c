/* Linear probing. No free slot lies between an item and the slot that its hash names. */
#include "common/base/hash_index.h"

#include <assert.h>
#include <uthash.h>

#include "common/base/mem.h"

enum {
    LEAST_CAPACITY = 16
};

uint32_t hash_of_bytes(const void *bytes, size_t size)
{
    unsigned hash = 0;
    HASH_VALUE(bytes, size, hash);
    return hash;
}

static struct hash_slot *slot_at(const struct hash_index *index, size_t at)
{
    return &index->slots[at & (index->capacity - 1)];
}

static void place(struct hash_index *index, struct hash_slot slot)
{
    size_t at = slot.hash;
    while (slot_at(index, at)->item)
        at++;
    *slot_at(index, at) = slot;
}

static void grow(struct hash_index *index)
{
    struct hash_index old = *index;
    index->capacity = old.capacity ? 2 * old.capacity : LEAST_CAPACITY;
    index->slots = xcalloc(index->capacity, sizeof *index->slots);
    for (size_t at = 0; at < old.capacity; at++)
        if (old.slots[at].item)
            place(index, old.slots[at]);
    free(old.slots);
}

void hash_index_add(struct hash_index *index, uint32_t hash, void *item)
{
    if (++index->count > index->capacity / 5 * 4)
        grow(index);
    place(index, (struct hash_slot){item, hash});
}

void hash_index_remove(struct hash_index *index, uint32_t hash, const void *item)
{
    size_t gap = hash;
    for (; slot_at(index, gap)->item != item; gap++)
        assert(slot_at(index, gap)->item);
    for (size_t at = gap + 1; slot_at(index, at)->item; at++) {
        size_t displacement = (at - slot_at(index, at)->hash) & (index->capacity - 1);
        if (displacement >= at - gap) {
            *slot_at(index, gap) = *slot_at(index, at);
            gap = at;
        }
    }
    slot_at(index, gap)->item = NULL;
    if (--index->count)
        return;
    free(index->slots);
    *index = (struct hash_index){0};
}

void *hash_index_match(const struct hash_index *index, uint32_t hash, size_t *cursor)
{
    while (index->count) {
        const struct hash_slot *slot = slot_at(index, hash + (*cursor)++);
        if (!slot->item || slot->hash == hash)
            return slot->item;
    }
    return NULL;
}

void *hash_index_next(const struct hash_index *index, size_t *cursor)
{
    void *item = NULL;
    while (!item && *cursor < index->capacity)
        item = index->slots[(*cursor)++].item;
    return item;
}
