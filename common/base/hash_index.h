/* Finds items by a hash, for tables with millions of them: it takes a third of the memory that a
 * uthash handle does, and grows without touching the items. The caller compares the keys. Zeroed is
 * empty, and one that has lost its last item holds no memory. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The leak checker follows only aligned pointers, and would take what the index holds for lost. */
#ifdef __SANITIZE_ADDRESS__
#define SLOT_LAYOUT
#else
#define SLOT_LAYOUT __attribute__((packed))
#endif

struct SLOT_LAYOUT hash_slot {
    void *item; /* NULL if the slot is free */
    uint32_t hash;
};

struct hash_index {
    struct hash_slot *slots;
    size_t count, capacity; /* the capacity is 0 or a power of two */
};

uint32_t hash_of_bytes(const void *bytes, size_t size);

void hash_index_add(struct hash_index *index, uint32_t hash, void *item);

/* The item must be there, under that hash. */
void hash_index_remove(struct hash_index *index, uint32_t hash, const void *item);

/* Each gives one item after another, and then NULL. `*cursor` begins at 0, and the index must not
 * change meanwhile. */
void *hash_index_match(const struct hash_index *index, uint32_t hash, size_t *cursor);
void *hash_index_next(const struct hash_index *index, size_t *cursor);
