/* A set of nodes, by their index. Two that meet in an operation have the same size. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bitmap {
    uint64_t *words;
    size_t size;
};

#define AUTO_BITMAP __attribute__((cleanup(bitmap_free)))

struct bitmap bitmap_empty(size_t size);
struct bitmap bitmap_copy(const struct bitmap *set);
void bitmap_free(struct bitmap *set);

/* Of a malloc'd array, which may be NULL. */
void bitmaps_free(struct bitmap *sets, size_t count);

void bitmap_intersect(struct bitmap *set, const struct bitmap *other);
void bitmap_subtract(struct bitmap *set, const struct bitmap *other);
void bitmap_unite(struct bitmap *set, const struct bitmap *other);

size_t bitmap_count(const struct bitmap *set);

/* Whether the two have a member in common that is not in `except`. */
bool bitmap_meets_except(const struct bitmap *set, const struct bitmap *other,
                         const struct bitmap *except);

static inline size_t bitmap_words(const struct bitmap *set)
{
    return (set->size + 63) / 64;
}

/* The least member from `from` on, or the set's size. */
static inline size_t bitmap_next(const struct bitmap *set, size_t from)
{
    uint64_t mask = ~(uint64_t)0 << from % 64;
    for (size_t i = from / 64, count = bitmap_words(set); i < count; i++) {
        if (set->words[i] & mask)
            return i * 64 + (size_t)__builtin_ctzll(set->words[i] & mask);
        mask = ~(uint64_t)0;
    }
    return set->size;
}

static inline bool bitmap_is_empty(const struct bitmap *set)
{
    return bitmap_next(set, 0) == set->size;
}

static inline bool bitmap_has(const struct bitmap *set, size_t index)
{
    return set->words[index / 64] >> index % 64 & 1;
}

static inline void bitmap_put(struct bitmap *set, size_t index, bool member)
{
    uint64_t *word = &set->words[index / 64];
    *word = (*word & ~((uint64_t)1 << index % 64)) | (uint64_t)member << index % 64;
}

/* Declares `index`, each member in turn. */
#define bitmap_each(index, set)                                                                    \
    for (size_t(index) = bitmap_next(set, 0); (index) < (set)->size;                               \
         (index) = bitmap_next(set, (index) + 1))
