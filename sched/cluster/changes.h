/* The nodes that have changed, each once, the latest first. A reader keeps the stamp that it has
 * seen, and reads no further than that. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct change {
    uint64_t stamp; /* 0 if it has not changed */
    struct change *prev, *next;
};

struct change_list {
    uint64_t stamp;       /* of the latest change */
    struct change *nodes; /* by row */
    struct change *latest;
};

/* The caller frees `nodes`. */
struct change_list change_list_create(size_t rows);
void change_list_note(struct change_list *list, size_t node);

static inline size_t change_node(const struct change_list *list, const struct change *change)
{
    return (size_t)(change - list->nodes);
}

/* Declares `entry`, each change after the stamp `seen` in turn. */
#define change_each(entry, list, seen)                                                             \
    for (const struct change *(entry) = (list)->latest; (entry) && (entry)->stamp > (seen);        \
         (entry) = (entry)->next)
