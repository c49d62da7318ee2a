/* Placement sets: for a list of keys, the nodes that share each value of each key. They are kept
 * in the order in which they are tried, smallest first. */
#pragma once

#include "sched/cluster/changes.h"
#include "sched/cluster/cluster.h"

enum {
    SET_SIZES = 2 /* ncpus, and then mem */
};

/* Nodes of a set, as one word of a bitmap. */
struct set_word {
    size_t at;
    uint64_t nodes;
};

struct placement_set {
    const struct resource *key;
    const char *value; /* empty for the nodes that have none */
    VEC(struct set_word) words;
    int64_t total[SET_SIZES], unused[SET_SIZES];
    int64_t priority, gpus; /* the highest, and the fewest, of its nodes */
    size_t first_node;
    size_t position; /* in the order */
};

struct placement_sets {
    struct grouping *grouping;
    size_t number; /* from 1 */
    VEC(const struct resource *) keys;

    /* Made by placement_sets_update, and valid until a node changes. */
    VEC(struct placement_set) sets;
    VEC(struct placement_set *) order; /* of those that have nodes */
    node_list *of_node;                /* for each row, its places in `sets` */
    int64_t (*unused)[SET_SIZES];      /* by row, as the sets count it */
    uint64_t made_at, seen;

    UT_hash_handle hh;
    char name[]; /* the keys, joined by commas */
};

/* What is in use at present, which decides between sets of one size. All of it is borrowed. */
struct present_use {
    int64_t *assigned;
    const struct bitmap *usable;
    const struct change_list *changes;
};

/* The site's settings, and the sets that were asked for. It is valid until the cluster is stale. */
struct grouping {
    struct cluster *cluster;
    struct present_use present;
    bool enabled, explicit_only, never_spans;
    char *keys; /* the server's, or NULL */
    size_t slots[SET_SIZES];
    struct placement_sets *by_name;
};

struct grouping *grouping_create(struct cluster *cluster, struct present_use present,
                                 const props *server, const props *sched);
void grouping_free(struct grouping *grouping);

/* Whether a setting that bears on sets differs, between attributes of the server, the scheduler or
 * a queue. */
bool grouping_depends_on_change(const props *old, const props *fresh);

/* `keys` are joined by commas. NULL if none of them is defined. */
struct placement_sets *placement_sets_open(struct grouping *grouping, const char *keys);

/* Follows what has changed. Call it before reading the sets. */
void placement_sets_update(struct placement_sets *sets);

/* The cluster's stamp when a node last changed one of the keys. */
uint64_t placement_sets_changed_at(const struct placement_sets *sets);

/* The first in the order that has all of the nodes, or NULL. */
const struct placement_set *placement_set_with(struct placement_sets *sets, const node_list *nodes);

/* Declares `node`, each of those in one word. */
#define word_each(node, at, bits)                                                                  \
    for (uint64_t node##_left = (bits), (node) = 0;                                                \
         node##_left && ((node) = (at)*64 + (size_t)__builtin_ctzll(node##_left), true);           \
         node##_left &= node##_left - 1)
