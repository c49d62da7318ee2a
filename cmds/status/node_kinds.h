/* Sorts nodes into a few kinds by what they offer. No I/O. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/resource.h"

enum {
    /* A resource that would make more kinds than this does not tell them apart. */
    MAX_KINDS_BY_CONSUMABLES = 64,
    MAX_KINDS = 24,
};

struct kinded_node {
    char *name, *state;
    char *queue;               /* that it is tied to, or "" */
    props available, assigned; /* by the resource's name */
    size_t kind;
};

typedef VEC(struct kinded_node) kinded_nodes;

/* Numbers the kinds from 0, and sorts the nodes by that and then by name. `resources` are those
 * that may tell kinds apart. */
void node_kinds_sort(kinded_nodes *nodes, const resource_table *resources);

/* NULL if it is unset, or means the same to a filter, as False does. */
const char *node_offer(const struct kinded_node *node, const struct resource *resource);

/* Numbers by their amount, and texts as filters order them. NULL is first. */
int offers_compare(const struct resource *resource, const char *a, const char *b);
