#include "sched/state/prices.h"

#include <sys/param.h>

void prices_clear(struct prices *prices)
{
    pricer_clear(&prices->pricer);
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++)
        vec_free(&prices->smallest[word]);
}

static int64_t least_taken(const struct cluster *cluster, enum sharing_word word, size_t slot)
{
    size_t cpus = cluster_slot(cluster, resource_find(&cluster->resources, "ncpus"));
    int64_t least = INT64_MAX;
    if (!cluster->whole_for[word])
        return 0;
    bitmap_each(node, &cluster->all) {
        const int64_t *row = cluster_row(cluster, cluster->available, node);
        if (row[cpus] > 0)
            least = sharing_at(cluster, word, node) == SHARING_SHARED ? 0 : MIN(least, row[slot]);
        if (!least)
            break;
    }
    return least < INT64_MAX ? least : 0;
}

bool prices_measure_nodes(struct prices *prices)
{
    const struct cluster *cluster = prices->cluster;
    bool changed = false;
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++) {
        while (prices->smallest[word].count < cluster->consumables.count)
            vec_push(&prices->smallest[word], 0);
        for (size_t slot = 0; slot < cluster->consumables.count; slot++) {
            int64_t least = least_taken(cluster, word, slot);
            changed |= least != prices->smallest[word].items[slot];
            prices->smallest[word].items[slot] = least;
        }
    }
    return changed;
}

const char *shape_formula(const struct prices *prices, const struct shape *shape)
{
    const struct queue *queue = shape->queue;
    return charge_formula_of(&queue->attributes, queue->home ? &queue->home->attributes : NULL,
                             prices->server);
}

int64_t shape_price(struct prices *prices, const struct shape *shape, const props *charge)
{
    struct error err;
    return pricer_evaluate(&prices->pricer, &prices->cluster->resources,
                           shape_formula(prices, shape), charge, &err);
}

/* Empty if it may share its nodes. */
static props least_whole_nodes(const struct prices *prices, const struct shape *shape)
{
    props charge = {0};
    if (!shape->outline.family)
        return charge;
    const struct place *place = &shape->outline.family->request->place;
    size_t nodes = place->arrangement == PLACE_SCATTER || place->arrangement == PLACE_VSCATTER
                       ? (size_t)shape->outline.measures[MEASURE_CHUNKS]
                       : 1;
    for (size_t slot = 0; slot < prices->smallest[place->word].count; slot++) {
        int64_t total = 0;
        amount_add_capped(&total, prices->smallest[place->word].items[slot], nodes);
        if (total && !charge.count)
            charge = props_copy(&shape->resources);
        if (total)
            charge_whole_nodes(&charge, prices->cluster->consumables.items[slot], total);
    }
    return charge;
}

int64_t shape_least_cost(struct prices *prices, const struct shape *shape)
{
    AUTO_PROPS props whole = least_whole_nodes(prices, shape);
    return credit_cost(shape_price(prices, shape, whole.count ? &whole : &shape->resources),
                       least_priced_time(&shape->resources));
}
