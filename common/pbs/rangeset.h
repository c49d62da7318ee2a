/* A set of subjob indices, kept as sorted ranges with steps, so that a million take no more room
 * than two. Zeroed is empty. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/vec.h"

#define RANGESET_MAX_INDEX INT32_MAX

/* `last` is itself in the range. */
struct range {
    int64_t first, last, step;
};

/* Each range begins after the one before it ends. Read it as a VEC, and change it only with the
 * functions below. Its size, and removing its least index, cost the same however many there are. */
typedef struct {
    struct range *items;
    size_t count, capacity;
    size_t skipped; /* ranges before `items`, which were removed */
    int64_t size;
} rangeset;

#define AUTO_RANGESET __attribute__((cleanup(rangeset_free)))

/* `7`, `1-9:2`, `1,5,9-12`. Parts may come in any order, and overlap. */
bool rangeset_parse(const char *text, rangeset *set);

/* "" for an empty set. The caller frees it. */
char *rangeset_format(const rangeset *set);

rangeset rangeset_copy(const rangeset *set);
void rangeset_free(rangeset *set);

int64_t rangeset_size(const rangeset *set);
bool rangeset_contains(const rangeset *set, int64_t index);

/* The least index above `after`, or -1. */
int64_t rangeset_next(const rangeset *set, int64_t after);

void rangeset_add(rangeset *set, int64_t index);

/* False if it was not there. */
bool rangeset_remove(rangeset *set, int64_t index);

/* Takes out the indices that `named` has too, and gives them. */
rangeset rangeset_take(rangeset *set, const rangeset *named);
