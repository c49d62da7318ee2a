/* What uthash lacks. */
#pragma once

#include <uthash.h>

#include "common/base/mem.h"

/* Declares `item`, each entry of a table in turn. The loop must not remove entries. */
#define table_each(item, table)                                                                    \
    for (__typeof__ (&*(table))(item) = (table); (item); (item) = (item)->hh.next)

/* The entry of that name, or NULL. */
#define table_find(table, name)                                                                    \
    ({                                                                                             \
        __typeof__(&*(table)) found_ = NULL;                                                       \
        HASH_FIND_STR(table, name, found_);                                                        \
        found_;                                                                                    \
    })

/* The same in a table whose keys are numbers or pointers. `key` is a variable of their type. */
#define table_find_key(table, key)                                                                 \
    ({                                                                                             \
        __typeof__(&*(table)) found_ = NULL;                                                       \
        HASH_FIND(hh, table, &(key), sizeof(__typeof__(key)), found_);                             \
        found_;                                                                                    \
    })

/* The entry of that name, which is added, zeroed, if there is none. It ends in `char name[]`. */
#define table_open(table, text)                                                                    \
    ({                                                                                             \
        __typeof__(table) opened_ = table_find(table, text);                                       \
        if (!opened_) {                                                                            \
            opened_ = xcalloc(1, sizeof *opened_ + strlen(text) + 1);                              \
            memcpy(opened_->name, text, strlen(text) + 1);                                         \
            HASH_ADD_STR(table, name, opened_);                                                    \
        }                                                                                          \
        opened_;                                                                                   \
    })

/* Empties a table, and passes each entry to `destroy`. */
#define table_clear(table, destroy)                                                                \
    do {                                                                                           \
        __typeof__(table) next_ = (table);                                                         \
        HASH_CLEAR(hh, table);                                                                     \
        while (next_) {                                                                            \
            __typeof__(table) entry_ = next_;                                                      \
            next_ = entry_->hh.next;                                                               \
            destroy(entry_);                                                                       \
        }                                                                                          \
    } while (0)
