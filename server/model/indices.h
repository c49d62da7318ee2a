/* Sets of subjobs, combined. Each function goes index by index if few are named, so that the size
 * of `set` does not count, and otherwise range by range. */
#pragma once

#include "common/pbs/rangeset.h"

#define each_index(index, set)                                                                     \
    for (int64_t(index) = -1; ((index) = rangeset_next(set, index)) >= 0;)

bool indices_are_few(const rangeset *named);
rangeset index_alone(int64_t index);

/* Those that both have. */
rangeset indices_among(const rangeset *set, const rangeset *named);
void indices_remove(rangeset *set, const rangeset *named);

/* `whole` includes both. */
void indices_add(rangeset *set, const rangeset *named, const rangeset *whole);
