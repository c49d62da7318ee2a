#include "sched/cluster/bitmap.h"

#include "common/base/mem.h"

struct bitmap bitmap_empty(size_t size)
{
    struct bitmap set = {.size = size};
    set.words = xcalloc(bitmap_words(&set), sizeof *set.words);
    return set;
}

struct bitmap bitmap_copy(const struct bitmap *set)
{
    struct bitmap copy = bitmap_empty(set->size);
    bitmap_unite(&copy, set);
    return copy;
}

void bitmap_free(struct bitmap *set)
{
    free(set->words);
    *set = (struct bitmap){0};
}

void bitmaps_free(struct bitmap *sets, size_t count)
{
    for (size_t i = 0; sets && i < count; i++)
        bitmap_free(&sets[i]);
    free(sets);
}

void bitmap_intersect(struct bitmap *set, const struct bitmap *other)
{
    for (size_t i = 0, count = bitmap_words(set); i < count; i++)
        set->words[i] &= other->words[i];
}

void bitmap_subtract(struct bitmap *set, const struct bitmap *other)
{
    for (size_t i = 0, count = bitmap_words(set); i < count; i++)
        set->words[i] &= ~other->words[i];
}

void bitmap_unite(struct bitmap *set, const struct bitmap *other)
{
    for (size_t i = 0, count = bitmap_words(set); i < count; i++)
        set->words[i] |= other->words[i];
}

size_t bitmap_count(const struct bitmap *set)
{
    size_t members = 0;
    for (size_t i = 0, count = bitmap_words(set); i < count; i++)
        members += (size_t)__builtin_popcountll(set->words[i]);
    return members;
}

bool bitmap_meets_except(const struct bitmap *set, const struct bitmap *other,
                         const struct bitmap *except)
{
    uint64_t common = 0;
    for (size_t i = 0, count = bitmap_words(set); i < count; i++)
        common |= set->words[i] & other->words[i] & ~except->words[i];
    return common != 0;
}
