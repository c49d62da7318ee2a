#include "sched/cluster/thresholds.h"

#include "common/pbs/fit.h"

/* A round amount has this many binary digits, and then zeros. */
enum {
    DIGITS = 4
};

struct threshold {
    size_t slot;
    int64_t amount;
    struct bitmap nodes;
};

struct thresholds {
    const struct cluster *cluster;
    int64_t *assigned;
    VEC(struct threshold) sets;
    struct bitmap touched;
};

struct thresholds *thresholds_create(const struct cluster *cluster, int64_t *assigned)
{
    struct thresholds *thresholds = NEW(struct thresholds);
    thresholds->cluster = cluster;
    thresholds->assigned = assigned;
    thresholds->touched = bitmap_empty(cluster->nodes.count);
    return thresholds;
}

void thresholds_free(struct thresholds *thresholds)
{
    vec_each(set, &thresholds->sets)
        bitmap_free(&set->nodes);
    vec_free(&thresholds->sets);
    bitmap_free(&thresholds->touched);
    free(thresholds);
}

void thresholds_touch(struct thresholds *thresholds, size_t node)
{
    bitmap_put(&thresholds->touched, node, true);
}

static void examine(const struct thresholds *thresholds, struct threshold *set, size_t node)
{
    const struct cluster *cluster = thresholds->cluster;
    int64_t left = amount_left(cluster_row(cluster, cluster->available, node)[set->slot],
                               cluster_row(cluster, thresholds->assigned, node)[set->slot]);
    bitmap_put(&set->nodes, node, left >= set->amount);
}

static const struct threshold *open_set(struct thresholds *thresholds, size_t slot, int64_t amount)
{
    vec_each(set, &thresholds->sets)
        if (set->amount == amount && set->slot == slot)
            return set;
    struct threshold set = {slot, amount, bitmap_empty(thresholds->touched.size)};
    bitmap_each(node, &thresholds->cluster->all)
        examine(thresholds, &set, node);
    vec_push(&thresholds->sets, set);
    return &thresholds->sets.items[thresholds->sets.count - 1];
}

void thresholds_narrow(struct thresholds *thresholds, size_t slot, int64_t amount,
                       struct bitmap *nodes)
{
    bitmap_each(node, &thresholds->touched) {
        vec_each(set, &thresholds->sets)
            examine(thresholds, set, node);
        bitmap_put(&thresholds->touched, node, false);
    }
    int zeros = 64 - __builtin_clzll((uint64_t)amount) - DIGITS;
    int64_t round = zeros > 0 ? amount >> zeros << zeros : amount;
    bitmap_intersect(nodes, &open_set(thresholds, slot, round)->nodes);
}
