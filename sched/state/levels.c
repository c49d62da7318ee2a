#include "sched/state/levels.h"

struct stored_level {
    struct level level;
    uint32_t hash, holders;
    bool released; /* it is in the list of that name */
    int64_t keys[];
};

static uint32_t hash_of(const struct level *level)
{
    const int64_t fields[] = {level->precedence, level->preempted_at, level->tier, level->rota};
    uint32_t hash = hash_of_bytes(fields, sizeof fields);
    return level->key_count ? hash ^ hash_of_bytes(level->keys, level->key_count * sizeof(int64_t))
                            : hash;
}

const struct level *level_hold(struct levels *levels, const struct level *value)
{
    uint32_t hash = hash_of(value);
    struct stored_level *stored = NULL;
    for (size_t cursor = 0; (stored = hash_index_match(&levels->by_value, hash, &cursor));)
        if (!level_compare(&stored->level, value) && !level_compare_keys(&stored->level, value))
            return level_retain(&stored->level);
    stored = xcalloc(1, sizeof *stored + value->key_count * sizeof(int64_t));
    stored->level = *value;
    stored->level.keys = stored->keys;
    stored->hash = hash;
    for (size_t i = 0; i < value->key_count; i++)
        stored->keys[i] = value->keys[i];
    hash_index_add(&levels->by_value, hash, stored);
    return level_retain(&stored->level);
}

const struct level *level_retain(const struct level *level)
{
    ((struct stored_level *)level)->holders++;
    return level;
}

void level_release(struct levels *levels, const struct level *level)
{
    struct stored_level *stored = (struct stored_level *)level;
    if (!stored || --stored->holders || stored->released)
        return;
    stored->released = true;
    vec_push(&levels->released, stored);
}

void levels_sweep(struct levels *levels)
{
    vec_each(entry, &levels->released) {
        struct stored_level *stored = *entry;
        stored->released = false;
        if (stored->holders)
            continue;
        hash_index_remove(&levels->by_value, stored->hash, stored);
        free(stored);
    }
    vec_free(&levels->released);
}
