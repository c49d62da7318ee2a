/* What runs are summed by: one key or several. */
#pragma once

#include "common/pbs/charge.h"

/* The labels are keys too, and come first. */
enum group_key {
    GROUP_NAME = LABEL_COUNT,
    GROUP_EXIT,
    GROUP_NODE,
    GROUP_DAY,
    GROUP_MONTH,
    GROUP_KEY_COUNT,
};

struct grouping {
    size_t count;
    int keys[GROUP_KEY_COUNT]; /* no two are the same */
};

const char *group_key_name(int key);
bool group_key_is_period(int key);

/* Adds the key of that name. */
bool grouping_add(struct grouping *grouping, const char *name, struct error *err);

static inline bool grouping_has(const struct grouping *grouping, int key)
{
    for (size_t i = 0; i < grouping->count; i++)
        if (grouping->keys[i] == key)
            return true;
    return false;
}

/* The run's value for each key, with a NUL between two. They last until the next call. */
struct bytes grouping_values(const struct grouping *grouping, const struct charge *charge,
                             const char *node);

/* How a run ended. */
struct ending {
    enum end_cause cause;
    int64_t status; /* may be NO_EXIT_STATUS */
};

/* From a value of GROUP_EXIT. */
struct ending ending_of_value(const char *value);

/* `limit` is what the run asked for of the resource that ended it, or NULL. */
struct end_words ending_words(struct ending ending, const char *limit);
