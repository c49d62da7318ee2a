#include "sched/cluster/placement_sets.h"

#include <sys/param.h>

static const struct resource *named(const struct cluster *cluster, const char *name)
{
    return resource_find(&cluster->resources, name);
}

struct grouping *grouping_create(struct cluster *cluster, struct present_use present,
                                 const props *server, const props *sched)
{
    struct grouping *grouping = NEW(struct grouping);
    *grouping = (struct grouping){
        .cluster = cluster,
        .present = present,
        .enabled = value_amount(TYPE_BOOLEAN, props_get(server, "node_group_enable")),
        .explicit_only = value_amount(TYPE_BOOLEAN, props_get(sched, "only_explicit_psets")),
        .never_spans = value_amount(TYPE_BOOLEAN, props_get(sched, "do_not_span_psets")),
        .keys = xstrdup(props_get(server, "node_group_key")),
        .slots = {cluster_slot(cluster, named(cluster, "ncpus")),
                  cluster_slot(cluster, named(cluster, "mem"))},
    };
    return grouping;
}

static void forget_sets(struct placement_sets *sets)
{
    vec_each(set, &sets->sets)
        vec_free(&set->words);
    vec_free(&sets->sets);
    vec_free(&sets->order);
}

static void placement_sets_free(struct placement_sets *sets)
{
    forget_sets(sets);
    for (size_t row = 0; row < sets->grouping->present.usable->size; row++)
        vec_free(&sets->of_node[row]);
    free(sets->of_node);
    free(sets->unused);
    vec_free(&sets->keys);
    free(sets);
}

void grouping_free(struct grouping *grouping)
{
    table_clear(grouping->by_name, placement_sets_free);
    free(grouping->keys);
    free(grouping);
}

bool grouping_depends_on_change(const props *old, const props *fresh)
{
    static const char *const names[] = {"node_group_enable", "node_group_key",
                                        "only_explicit_psets", "do_not_span_psets"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (props_get(old, names[i]) != props_get(fresh, names[i]))
            return true;
    return false;
}

struct placement_sets *placement_sets_open(struct grouping *grouping, const char *keys)
{
    struct placement_sets *sets = table_open(grouping->by_name, keys);
    if (!sets->grouping) {
        AUTO_STRINGS strings names = text_split(keys, ',');
        sets->grouping = grouping;
        sets->number = HASH_COUNT(grouping->by_name);
        sets->of_node = xcalloc(grouping->cluster->nodes.count, sizeof *sets->of_node);
        sets->unused = xcalloc(grouping->cluster->nodes.count, sizeof *sets->unused);
        vec_each(name, &names)
            if (named(grouping->cluster, *name))
                vec_push(&sets->keys, named(grouping->cluster, *name));
    }
    return sets->keys.count ? sets : NULL;
}

/* The order. */

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int compare_sets(const struct placement_set *a, const struct placement_set *b)
{
    int order = 0;
    for (size_t i = 0; !order && i < SET_SIZES; i++)
        order = compare(a->total[i], b->total[i]);
    for (size_t i = 0; !order && i < SET_SIZES; i++)
        order = compare(a->unused[i], b->unused[i]);
    order = order ? order : compare(b->priority, a->priority);
    order = order ? order : compare(a->gpus, b->gpus);
    order = order ? order : compare((int64_t)a->first_node, (int64_t)b->first_node);
    order = order ? order : strcmp(a->key->name, b->key->name);
    return order ? order : strcmp(a->value, b->value);
}

static int by_size(const void *a, const void *b)
{
    return compare_sets(*(struct placement_set *const *)a, *(struct placement_set *const *)b);
}

/* All the others are in order. */
static void move_into_order(struct placement_sets *sets, struct placement_set *set)
{
    struct placement_set **order = sets->order.items;
    size_t from = set->position, low = 0, high = sets->order.count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_sets(order[middle + (middle >= from)], set) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t at = from, next = 0; at != low; at = next) {
        next = at < low ? at + 1 : at - 1;
        order[at] = order[next];
        order[at]->position = at;
    }
    order[low] = set;
    set->position = low;
}

/* Making them. */

/* Gives its sets what the node has unused at present, in place of what they counted. */
static void recount(struct placement_sets *sets, size_t node, bool reorder)
{
    const struct grouping *grouping = sets->grouping;
    const struct cluster *cluster = grouping->cluster;
    const int64_t *available = cluster_row(cluster, cluster->available, node);
    const int64_t *assigned = cluster_row(cluster, grouping->present.assigned, node);
    int64_t gained[SET_SIZES];
    for (size_t i = 0; i < SET_SIZES; i++) {
        size_t slot = grouping->slots[i];
        int64_t unused = bitmap_has(grouping->present.usable, node)
                             ? amount_left(available[slot], assigned[slot])
                             : 0;
        gained[i] = unused - sets->unused[node][i];
        sets->unused[node][i] = unused;
    }
    vec_each(number, &sets->of_node[node]) {
        struct placement_set *set = &sets->sets.items[*number];
        for (size_t i = 0; i < SET_SIZES; i++)
            amount_book(&set->unused[i], gained[i], 1);
        if (reorder)
            move_into_order(sets, set);
    }
}

/* Nodes come in the order of their rows. */
static void add_node(struct placement_sets *sets, size_t number, const struct node *node)
{
    const struct cluster *cluster = sets->grouping->cluster;
    const int64_t *available = cluster_row(cluster, cluster->available, node->index);
    struct placement_set *set = &sets->sets.items[number];
    bool first = !set->words.count;
    if (first || set->words.items[set->words.count - 1].at != node->index / 64)
        vec_push(&set->words, (struct set_word){node->index / 64, 0});
    uint64_t *word = &set->words.items[set->words.count - 1].nodes, before = *word;
    *word |= (uint64_t)1 << node->index % 64;
    if (*word == before)
        return; /* its list names the value twice */
    set->first_node = first ? node->index : set->first_node;
    set->priority = first ? node->priority : MAX(set->priority, node->priority);
    set->gpus = first ? node->gpus : MIN(set->gpus, node->gpus);
    for (size_t i = 0; i < SET_SIZES; i++)
        amount_add_capped(&set->total[i], available[sets->grouping->slots[i]], 1);
    vec_push(&sets->of_node[node->index], number);
}

static void add_key(struct placement_sets *sets, const struct resource *key)
{
    struct cluster *cluster = sets->grouping->cluster;
    const struct partition *partition = cluster_partition(cluster, key);
    size_t first = sets->sets.count;
    vec_each(value, &partition->values)
        vec_push(&sets->sets, (struct placement_set){.key = key, .value = *value});
    bitmap_each(node, &cluster->all)
        vec_each(number, &partition->of_node[node])
            if (*partition->values.items[*number] || !sets->grouping->explicit_only)
                add_node(sets, first + *number, cluster->nodes.items[node]);
}

static void make_sets(struct placement_sets *sets)
{
    const struct cluster *cluster = sets->grouping->cluster;
    forget_sets(sets);
    memset(sets->unused, 0, cluster->nodes.count * sizeof *sets->unused);
    for (size_t row = 0; row < cluster->nodes.count; row++)
        sets->of_node[row].count = 0;
    vec_each(key, &sets->keys)
        add_key(sets, *key);
    bitmap_each(node, &cluster->all)
        recount(sets, node, false);
    vec_each(set, &sets->sets)
        if (set->words.count)
            vec_push(&sets->order, set);
    if (sets->order.count)
        qsort(sets->order.items, sets->order.count, sizeof(struct placement_set *), by_size);
    for (size_t i = 0; i < sets->order.count; i++)
        sets->order.items[i]->position = i;
    sets->seen = sets->grouping->present.changes->stamp;
}

uint64_t placement_sets_changed_at(const struct placement_sets *sets)
{
    uint64_t last = 0;
    vec_each(key, &sets->keys)
        last = MAX(last, sets->grouping->cluster->changed_at[(*key)->index]);
    return last;
}

static bool are_outdated(const struct placement_sets *sets)
{
    const struct cluster *cluster = sets->grouping->cluster;
    uint64_t last =
        MAX(MAX(cluster->moved_at, cluster->ranked_at), placement_sets_changed_at(sets));
    for (size_t i = 0; i < SET_SIZES; i++) {
        const struct resource *size = cluster->consumables.items[sets->grouping->slots[i]];
        last = MAX(last, cluster->changed_at[size->index]);
    }
    return last > sets->made_at;
}

void placement_sets_update(struct placement_sets *sets)
{
    const struct change_list *changes = sets->grouping->present.changes;
    uint64_t stamp = sets->grouping->cluster->stamp;
    if (sets->made_at != stamp && are_outdated(sets))
        make_sets(sets);
    sets->made_at = stamp;
    change_each(change, changes, sets->seen)
        recount(sets, change_node(changes, change), true);
    sets->seen = changes->stamp;
}

static bool has_all(const struct placement_sets *sets, size_t number, const node_list *nodes)
{
    vec_each(node, nodes) {
        bool has = false;
        vec_each(own, &sets->of_node[*node])
            has |= *own == number;
        if (!has)
            return false;
    }
    return true;
}

const struct placement_set *placement_set_with(struct placement_sets *sets, const node_list *nodes)
{
    const struct placement_set *first = NULL;
    placement_sets_update(sets);
    vec_each(number, &sets->of_node[nodes->items[0]]) {
        const struct placement_set *set = &sets->sets.items[*number];
        if ((!first || set->position < first->position) && has_all(sets, *number, nodes))
            first = set;
    }
    return first;
}
