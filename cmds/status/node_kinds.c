#include "cmds/status/node_kinds.h"

enum {
    /* Machines of one make report slightly different memory: within this part of it. */
    SIZE_TOLERANCE = 20,
    FEWEST_INDIVIDUAL_VALUES = 4,
};

/* A node's value of one resource, and its kind if that resource were to count. */
struct entry {
    struct kinded_node *node;
    const char *text;
    size_t rank; /* alike values share one */
    size_t kind;
};

struct division {
    const struct resource *resource;
    struct entry *entries; /* one for each node */
    size_t values, holders;
};

const char *node_offer(const struct kinded_node *node, const struct resource *resource)
{
    const char *text = props_get(&node->available, resource->name);
    bool defaults_to_zero = resource->type == TYPE_BOOLEAN ||
                            (resource_is_consumable(resource) && !resource_unset_amount(resource));
    return text && defaults_to_zero && !value_amount(resource->type, text) ? NULL : text;
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

int offers_compare(const struct resource *resource, const char *a, const char *b)
{
    if (!a || !b || a == b)
        return !b - !a;
    if (!value_type_is_numeric(resource->type))
        return strverscmp(a, b);
    return compare_numbers(value_amount(resource->type, a), value_amount(resource->type, b));
}

static int by_value(const void *a, const void *b, void *resource)
{
    return offers_compare(resource, ((const struct entry *)a)->text,
                          ((const struct entry *)b)->text);
}

static bool are_alike(const struct resource *resource, const char *least, const char *text)
{
    if (resource->type != TYPE_SIZE || !least)
        return offers_compare(resource, least, text) == 0;
    int64_t bytes = value_amount(TYPE_SIZE, least);
    return value_amount(TYPE_SIZE, text) - bytes <= bytes / SIZE_TOLERANCE;
}

/* NULL stands for the nodes' queue. The caller frees `entries`. */
static struct division divide(kinded_nodes *nodes, const struct resource *resource)
{
    static const struct resource queue = {.type = TYPE_STRING};
    struct division self = {resource ? resource : &queue,
                            .entries = xcalloc(nodes->count, sizeof *self.entries)};
    for (size_t i = 0; i < nodes->count; i++) {
        struct kinded_node *node = &nodes->items[i];
        self.entries[i] =
            (struct entry){node, .text = resource ? node_offer(node, resource) : node->queue};
    }
    qsort_r(self.entries, nodes->count, sizeof *self.entries, by_value, (void *)self.resource);
    const char *least = NULL;
    for (struct entry *entry = self.entries; entry < self.entries + nodes->count; entry++) {
        if (!are_alike(self.resource, least, entry->text)) {
            least = entry->text;
            self.values++;
        }
        entry->rank = self.values;
        self.holders += entry->text != NULL;
    }
    return self;
}

static int by_kind_and_rank(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    int order = compare_numbers((int64_t)a->node->kind, (int64_t)b->node->kind);
    return order ? order : compare_numbers((int64_t)a->rank, (int64_t)b->rank);
}

/* Splits the kinds, unless that makes more than `most`. */
static void split(struct entry *entries, size_t count, size_t most)
{
    qsort(entries, count, sizeof *entries, by_kind_and_rank);
    for (size_t i = 1; i < count; i++)
        entries[i].kind =
            entries[i - 1].kind + (by_kind_and_rank(&entries[i - 1], &entries[i]) != 0);
    for (size_t i = 0; i < count && entries[count - 1].kind < most; i++)
        entries[i].node->kind = entries[i].kind;
}

/* As a serial number is. */
static bool is_individual(const struct division *division)
{
    return !resource_is_consumable(division->resource) &&
           division->values >= FEWEST_INDIVIDUAL_VALUES &&
           division->values * 4 > division->holders * 3;
}

/* What jobs use up says most about a node, and then what has the fewest values. */
static int by_importance(const void *left, const void *right)
{
    const struct division *a = left, *b = right;
    int order = resource_is_consumable(b->resource) - resource_is_consumable(a->resource);
    if (!order)
        order = compare_numbers((int64_t)a->values, (int64_t)b->values);
    return order ? order : strcmp(a->resource->name, b->resource->name);
}

static int by_kind_and_name(const void *left, const void *right)
{
    const struct kinded_node *a = left, *b = right;
    int order = compare_numbers((int64_t)a->kind, (int64_t)b->kind);
    return order ? order : strverscmp(a->name, b->name);
}

void node_kinds_sort(kinded_nodes *nodes, const resource_table *resources)
{
    if (!nodes->count)
        return;
    AUTO_FREE struct entry *queues = divide(nodes, NULL).entries;
    split(queues, nodes->count, MAX_KINDS);
    VEC(struct division) divisions = {0};
    vec_each(resource, resources)
        vec_push(&divisions, divide(nodes, *resource));
    if (divisions.count)
        qsort(divisions.items, divisions.count, sizeof *divisions.items, by_importance);
    vec_each(division, &divisions) {
        if (!is_individual(division))
            split(division->entries, nodes->count,
                  resource_is_consumable(division->resource) ? MAX_KINDS_BY_CONSUMABLES
                                                             : MAX_KINDS);
        free(division->entries);
    }
    vec_free(&divisions);
    qsort(nodes->items, nodes->count, sizeof *nodes->items, by_kind_and_name);
}
