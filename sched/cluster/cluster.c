#include "sched/cluster/cluster.h"

#include <math.h>

#include "common/base/intern.h"
#include "common/base/numbering.h"
#include "common/base/table.h"
#include "common/pbs/fit.h"

#define AVAILABLE "resources_available"

/* The nodes that serve a queue. */
struct queue_nodes {
    struct bitmap nodes;
    UT_hash_handle hh;
    char name[];
};

struct partition {
    const struct resource *group;
    bool by_host;
    node_lists lists;
    struct partition *next;
};

void node_list_assign(node_list *list, const node_list *other)
{
    list->count = 0;
    vec_each(node, other)
        vec_push(list, *node);
}

void node_lists_free(node_lists *lists)
{
    vec_each(list, lists)
        vec_free(list);
    vec_free(lists);
}

void cluster_init(struct cluster *cluster)
{
    *cluster = (struct cluster){.resources = resources_create(), .stale = true, .definitions = 1};
}

static void forget_values(struct node *node)
{
    free(node->values);
    node->values = NULL;
    intern_assign(&node->signature, NULL);
}

static void node_free(struct node *node)
{
    forget_values(node);
    props_free(&node->attributes);
    intern_release(node->name);
    free(node);
}

static void queue_nodes_free(struct queue_nodes *tied)
{
    bitmap_free(&tied->nodes);
    free(tied);
}

static void forget_arrangement(struct cluster *cluster)
{
    while (cluster->partitions) {
        struct partition *partition = cluster->partitions;
        cluster->partitions = partition->next;
        node_lists_free(&partition->lists);
        free(partition);
    }
    table_clear(cluster->by_queue, queue_nodes_free);
    bitmap_free(&cluster->all);
    free(cluster->available);
    vec_free(&cluster->consumables);
    vec_free(&cluster->nodes);
}

void cluster_free(struct cluster *cluster)
{
    forget_arrangement(cluster);
    table_clear(cluster->by_name, node_free);
    resources_free(&cluster->resources);
}

void cluster_define(struct cluster *cluster, const wire_value *definitions)
{
    resources_update(&cluster->resources, definitions);
    table_each(node, cluster->by_name)
        forget_values(node);
    cluster->definitions++;
    cluster->stale = true;
}

static props placement_attributes(const char *name, const props *attributes)
{
    props kept = {0};
    props_set(&kept, AVAILABLE ".host", name);
    props_set(&kept, AVAILABLE ".vnode", name);
    vec_each(prop, attributes)
        if (prop_name_in(prop, AVAILABLE) || text_equal(prop->name, "queue") ||
            text_equal(prop->name, "Priority"))
            props_set(&kept, prop->name, prop->value);
    return kept;
}

struct node *cluster_put_node(struct cluster *cluster, const char *name, const props *attributes)
{
    struct node *node = table_find(cluster->by_name, name);
    if (!node) {
        node = NEW(struct node);
        node->name = intern(name);
        node->arrival = cluster->arrivals++;
        HASH_ADD_KEYPTR(hh, cluster->by_name, node->name, strlen(name), node);
    }
    AUTO_PROPS props kept = placement_attributes(name, attributes);
    if (!props_equal(&kept, &node->attributes)) {
        forget_values(node);
        props_free(&node->attributes);
        node->attributes = props_copy(&kept);
        node->priority = value_amount(TYPE_LONG, props_get(&kept, "Priority"));
        cluster->stale = true;
    }
    return node;
}

void cluster_remove_node(struct cluster *cluster, const char *name)
{
    struct node *node = table_find(cluster->by_name, name);
    if (!node)
        return;
    HASH_DEL(cluster->by_name, node);
    node_free(node);
    cluster->stale = true;
}

bool resource_names_node(const struct resource *resource)
{
    return text_equal(resource->name, "host") || text_equal(resource->name, "vnode");
}

static void read_values(struct node *node, const resource_table *resources)
{
    AUTO_BUF struct buf signature = {0};
    node->values = xcalloc(resources->count, sizeof *node->values);
    vec_each(prop, &node->attributes) {
        const char *name = prop_name_in(prop, AVAILABLE);
        const struct resource *resource = name ? resource_find(resources, name) : NULL;
        int64_t amount = 0;
        if (!resource || !value_parse(resource->type, prop->value, &amount))
            continue;
        node->values[resource->index] = (struct expr_value){true, amount, prop->value};
        if (!resource_names_node(resource))
            buf_printf(&signature, "%zu:%zu:%s", resource->index, strlen(prop->value), prop->value);
    }
    node->signature = intern(buf_text(&signature));
}

/* Nodes of one model report slightly different amounts, so memory counts in steps of a fifth. */
static int64_t memory_class(int64_t amount)
{
    return amount > 0 ? llround(4 * log2((double)amount)) : 0;
}

static void read_sort_fields(struct node *node, const resource_table *resources)
{
    node->gpus = node->values[resource_find(resources, "ngpus")->index].amount;
    node->memory_class = memory_class(node->values[resource_find(resources, "mem")->index].amount);
}

/* The nodes that fewer jobs can do without come last. */
static int by_preference(const void *left, const void *right)
{
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    if (a->gpus != b->gpus)
        return a->gpus < b->gpus ? -1 : 1;
    if (a->memory_class != b->memory_class)
        return a->memory_class < b->memory_class ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

static void number_nodes(struct cluster *cluster)
{
    size_t host = resource_find(&cluster->resources, "host")->index;
    AUTO_NUMBERING struct numbering hosts = {0}, offers = {0};
    table_each(node, cluster->by_name) {
        if (!node->values) {
            read_values(node, &cluster->resources);
            read_sort_fields(node, &cluster->resources);
        }
        vec_push(&cluster->nodes, node);
    }
    if (cluster->nodes.count)
        qsort(cluster->nodes.items, cluster->nodes.count, vec_item_size(&cluster->nodes),
              by_preference);
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        struct node *node = cluster->nodes.items[i];
        node->index = i;
        node->host = numbering_of(&hosts, node->values[host].text);
        node->offer = numbering_of(&offers, node->signature);
    }
    cluster->offer_count = offers.count;
}

static void tabulate_consumables(struct cluster *cluster)
{
    vec_each(resource, &cluster->resources)
        if (*resource && resource_is_consumable(*resource))
            vec_push(&cluster->consumables, *resource);
    cluster->available =
        xcalloc(cluster->nodes.count * cluster->consumables.count, sizeof(int64_t));
    int64_t *cell = cluster->available;
    vec_each(node, &cluster->nodes) {
        vec_each(resource, &cluster->consumables) {
            const struct expr_value *value = &(*node)->values[(*resource)->index];
            *cell++ = amount_offered(*resource, value->text, value->amount);
        }
    }
}

static struct bitmap *open_queue_nodes(struct cluster *cluster, const char *queue)
{
    struct queue_nodes *tied = table_open(cluster->by_queue, queue);
    if (!tied->nodes.words)
        tied->nodes = bitmap_empty(cluster->nodes.count);
    return &tied->nodes;
}

void cluster_arrange(struct cluster *cluster)
{
    forget_arrangement(cluster);
    number_nodes(cluster);
    tabulate_consumables(cluster);
    cluster->all = bitmap_empty(cluster->nodes.count);
    open_queue_nodes(cluster, UNTIED);
    vec_each(node, &cluster->nodes) {
        AUTO_STRINGS strings queues = queues_served(&(*node)->attributes);
        bitmap_put(&cluster->all, (*node)->index, true);
        vec_each(queue, &queues)
            bitmap_put(open_queue_nodes(cluster, *queue), (*node)->index, true);
    }
    cluster->hosts = cluster_partition(cluster, NULL, true);
    cluster->arrangement++;
    cluster->stale = false;
}

node_list cluster_look_up(const struct cluster *cluster, const char *const *names, size_t count)
{
    node_list nodes = {0};
    const struct node *node = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || names[i] != names[i - 1])
            node = table_find(cluster->by_name, names[i]);
        vec_push(&nodes, node ? node->index : GONE_NODE);
    }
    return nodes;
}

size_t cluster_slot(const struct cluster *cluster, const struct resource *consumable)
{
    size_t slot = 0;
    while (slot < cluster->consumables.count && cluster->consumables.items[slot] != consumable)
        slot++;
    return slot;
}

const struct bitmap *cluster_queue_nodes(const struct cluster *cluster, const char *queue)
{
    const struct queue_nodes *tied = table_find(cluster->by_queue, queue);
    return tied ? &tied->nodes : cluster_queue_nodes(cluster, UNTIED);
}

static strings group_values(const struct node *node, const struct resource *group)
{
    const struct expr_value *value = group ? &node->values[group->index] : NULL;
    strings values = {0};
    if (value && value->set && group->type == TYPE_STRING_ARRAY)
        values = text_split(value->text, ',');
    else if (value && value->set)
        vec_push(&values, group->type == TYPE_STRING ? xstrdup(value->text)
                                                     : value_format(group->type, value->amount));
    if (!values.count)
        vec_push(&values, xstrdup(""));
    return values;
}

static void fill_partition(const struct cluster *cluster, struct partition *partition)
{
    AUTO_NUMBERING struct numbering keys = {0};
    vec_each(node, &cluster->nodes) {
        AUTO_STRINGS strings values = group_values(*node, partition->group);
        vec_each(value, &values) {
            AUTO_FREE char *key =
                xasprintf("%zu:%s", partition->by_host ? (*node)->host : 0, *value);
            size_t number = numbering_of(&keys, key);
            while (partition->lists.count <= number)
                vec_push(&partition->lists, (node_list){0});
            vec_push(&partition->lists.items[number], (*node)->index);
        }
    }
}

const node_lists *cluster_partition(struct cluster *cluster, const struct resource *group,
                                    bool by_host)
{
    struct partition *partition = cluster->partitions;
    while (partition && (partition->group != group || partition->by_host != by_host))
        partition = partition->next;
    if (!partition) {
        partition = NEW(struct partition);
        *partition =
            (struct partition){.group = group, .by_host = by_host, .next = cluster->partitions};
        cluster->partitions = partition;
        fill_partition(cluster, partition);
    }
    return &partition->lists;
}

void cluster_narrow(const struct cluster *cluster, struct bitmap *set, node_test *test,
                    void *context, bool reads_names)
{
    AUTO_BITMAP struct bitmap asked = bitmap_empty(cluster->offer_count);
    AUTO_BITMAP struct bitmap passed = bitmap_empty(cluster->offer_count);
    bitmap_each(index, set) {
        const struct node *node = cluster->nodes.items[index];
        if (reads_names || !bitmap_has(&asked, node->offer)) {
            bitmap_put(&asked, node->offer, true);
            bitmap_put(&passed, node->offer, test(node, context));
        }
        bitmap_put(set, index, bitmap_has(&passed, node->offer));
    }
}
