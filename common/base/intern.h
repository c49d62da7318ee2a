/* Shared, counted copies of strings. A million jobs name few owners, folders and queues; equal
 * texts get the same pointer. For one thread alone. All of these accept NULL. */
#pragma once

#include "common/base/mem.h"

const char *intern(const char *text);

/* The same for a text that is interned already, without the search. */
const char *intern_again(const char *interned);
void intern_release(const char *interned);

#define intern_release_all(...)                                                                    \
    do {                                                                                           \
        const char *released_[] = {__VA_ARGS__};                                                   \
        for (size_t i_ = 0; i_ < COUNT_OF(released_); i_++)                                        \
            intern_release(released_[i_]);                                                         \
    } while (0)

/* Replaces what `*slot` holds. */
void intern_assign(const char **slot, const char *text);
