/* The levels of turns. Each is stored once, however many members have it, so two are equal only if
 * they are the same pointer. */
#pragma once

#include "common/base/hash_index.h"
#include "sched/time/turn.h"

/* Zeroed is empty. It owns nothing once every level is released, and it is swept. */
struct levels {
    struct hash_index by_value;
    VEC(struct stored_level *) released;
};

/* Gives the stored one that is equal to `value`. */
const struct level *level_hold(struct levels *levels, const struct level *value);

/* These two take a stored level. The second takes NULL too. */
const struct level *level_retain(const struct level *level);
void level_release(struct levels *levels, const struct level *level);

/* Frees those that nothing holds. Until then, a copy of a turn outlasts its member. */
void levels_sweep(struct levels *levels);
