#include "sched/cluster/cluster.h"

#include <math.h>
#include <utlist.h>

#include "common/base/intern.h"
#include "common/pbs/fit.h"

#define AVAILABLE "resources_available"

/* There are a quarter more rows than nodes, and these. */
enum {
    SPARE_ROWS = 4
};

/* The nodes that serve a queue. */
struct queue_nodes {
    struct bitmap nodes;
    UT_hash_handle hh;
    char name[];
};

void cluster_init(struct cluster *cluster)
{
    *cluster = (struct cluster){
        .resources = resources_create(), .stale = true, .definitions = 1, .vacant.name = ""};
}

static void node_free(struct node *node)
{
    free(node->values);
    props_free(&node->attributes);
    intern_release(node->name);
    free(node);
}

static void queue_nodes_free(struct queue_nodes *tied)
{
    bitmap_free(&tied->nodes);
    free(tied);
}

static void forget_columns(struct cluster *cluster)
{
    for (size_t i = 0; cluster->columns && i < cluster->resources.count; i++)
        column_free(cluster->columns[i]);
    free(cluster->columns);
    cluster->columns = NULL;
}

static void forget_arrangement(struct cluster *cluster)
{
    while (cluster->partitions) {
        struct partition *partition = cluster->partitions;
        cluster->partitions = partition->next;
        partition_free(partition);
    }
    forget_columns(cluster);
    table_clear(cluster->by_queue, queue_nodes_free);
    bitmap_free(&cluster->all);
    free(cluster->available);
    free(cluster->changed_at);
    free(cluster->vacant.values);
    vec_free(&cluster->consumables);
    vec_free(&cluster->nodes);
    cluster->rows_used = 0;
    memset(cluster->whole_for, 0, sizeof cluster->whole_for);
}

void cluster_free(struct cluster *cluster)
{
    forget_arrangement(cluster);
    table_clear(cluster->by_name, node_free);
    resources_free(&cluster->resources);
}

void cluster_define(struct cluster *cluster, const wire_value *definitions)
{
    forget_columns(cluster);
    resources_update(&cluster->resources, definitions);
    cluster->definitions++;
    cluster->stale = true;
}

/* Filling a row. */

static const struct resource *builtin(const struct cluster *cluster, const char *name)
{
    return resource_find(&cluster->resources, name);
}

/* Nodes of one model report slightly different amounts, so memory counts in steps of a fifth. */
static int64_t memory_class(int64_t amount)
{
    return amount > 0 ? llround(4 * log2((double)amount)) : 0;
}

static void read_values(const struct cluster *cluster, struct node *node)
{
    node->values = xcalloc(cluster->resources.count, sizeof *node->values);
    vec_each(prop, &node->attributes) {
        const char *name = prop_name_in(prop, AVAILABLE);
        const struct resource *resource = name ? resource_find(&cluster->resources, name) : NULL;
        int64_t amount = 0;
        if (resource && value_parse(resource->type, prop->value, &amount))
            node->values[resource->index] = (struct expr_value){true, amount, .text = prop->value};
    }
    node->priority = value_amount(TYPE_LONG, props_get(&node->attributes, "Priority"));
    node->gpus = node->values[builtin(cluster, "ngpus")->index].amount;
    node->memory_class = memory_class(node->values[builtin(cluster, "mem")->index].amount);
}

/* A request points to the set of its queue, so none can come or go in place. */
static struct bitmap *open_queue_nodes(struct cluster *cluster, const char *queue)
{
    struct queue_nodes *tied = table_open(cluster->by_queue, queue);
    if (!tied->nodes.words) {
        tied->nodes = bitmap_empty(cluster->nodes.count);
        cluster->stale = true;
    }
    return &tied->nodes;
}

static void tie(struct cluster *cluster, size_t row, const strings *queues)
{
    table_each(tied, cluster->by_queue) {
        if (!bitmap_has(&tied->nodes, row) || strings_contain(queues, tied->name))
            continue;
        bitmap_put(&tied->nodes, row, false);
        cluster->stale |= !text_equal(tied->name, UNTIED) && bitmap_is_empty(&tied->nodes);
    }
    vec_each(queue, queues)
        bitmap_put(open_queue_nodes(cluster, *queue), row, true);
}

/* A value that keeps changing leaves its old ones in the column, which is then made anew. */
static void update_column(struct cluster *cluster, size_t resource, const struct node *node)
{
    struct column **column = &cluster->columns[resource];
    if (*column && (*column)->values.count > 2 * cluster->nodes.count) {
        column_free(*column);
        *column = NULL;
    }
    if (*column)
        column_put(*column, node->index, &node->values[resource]);
}

static void note_values(struct cluster *cluster, const struct node *node,
                        const struct expr_value *old, struct row_change *change)
{
    for (size_t i = 0; i < cluster->resources.count; i++) {
        if (old[i].text == node->values[i].text)
            continue;
        change->resources |= resource_bit(i);
        cluster->changed_at[i] = cluster->stamp;
        update_column(cluster, i, node);
    }
    int64_t *cell = cluster_row(cluster, cluster->available, node->index);
    vec_each(resource, &cluster->consumables) {
        const struct expr_value *value = &node->values[(*resource)->index];
        int64_t amount = amount_offered(*resource, value->text, value->amount);
        change->resized |= *cell != amount;
        *cell++ = amount;
    }
}

static void regroup(struct cluster *cluster, struct node *node, const struct expr_value *old,
                    struct row_change *change)
{
    size_t host = builtin(cluster, "host")->index;
    change->moved |= old[host].text != node->values[host].text;
    for (struct partition *next = cluster->partitions; next; next = next->next) {
        const struct resource *group = next->group;
        bool regrouped = old[group->index].text != node->values[group->index].text;
        change->regrouped |= regrouped;
        if (regrouped || change->moved)
            partition_put(next, node);
    }
    node->host = cluster->by_host->of_node[node->index].items[0];
    cluster->stale |= node->host >= cluster->nodes.count;
}

static void count_sharing(struct cluster *cluster, enum node_sharing sharing, int sign)
{
    for (enum sharing_word word = 0; word < SHARING_WORDS; word++)
        if (sharing_given(sharing, word) != SHARING_SHARED)
            cluster->whole_for[word] += (size_t)sign;
}

static void reshare(struct cluster *cluster, struct node *node, struct row_change *change)
{
    enum node_sharing sharing = node_sharing_of(&node->attributes);
    change->reshared = sharing != node->sharing;
    count_sharing(cluster, node->sharing, -1);
    count_sharing(cluster, sharing, 1);
    node->sharing = sharing;
}

/* Brings all that is kept about the node's row up to its attributes. */
static void fill_row(struct cluster *cluster, struct node *node, struct row_change *change)
{
    AUTO_FREE struct expr_value *own = node->values;
    const struct expr_value *old = own ? own : cluster->vacant.values;
    change->any = true;
    change->row = node->index;
    change->old_host = node->host;
    node->changed_at = ++cluster->stamp;
    int64_t priority = node->priority, gpus = node->gpus;
    read_values(cluster, node);
    if (node->priority != priority || node->gpus != gpus)
        cluster->ranked_at = cluster->stamp;
    note_values(cluster, node, old, change);
    reshare(cluster, node, change);
    regroup(cluster, node, old, change);
    if (!change->moved)
        return;
    AUTO_STRINGS strings queues = queues_served(&node->attributes);
    tie(cluster, node->index, &queues);
    cluster->moved_at = cluster->stamp;
}

static void add_row(struct cluster *cluster, struct node *node, struct row_change *change)
{
    free(node->values);
    node->values = NULL;
    node->index = cluster->rows_used++;
    cluster->nodes.items[node->index] = node;
    bitmap_put(&cluster->all, node->index, true);
    count_sharing(cluster, node->sharing, 1);
    *change = (struct row_change){.resources = UINT64_MAX, .moved = true};
    fill_row(cluster, node, change);
    change->old_host = node->host;
}

/* Changes. */

static props placement_attributes(const char *name, const props *attributes)
{
    props kept = {0};
    props_set(&kept, AVAILABLE ".host", name);
    props_set(&kept, AVAILABLE ".vnode", name);
    vec_each(prop, attributes)
        if (prop_name_in(prop, AVAILABLE) || text_equal(prop->name, "queue") ||
            text_equal(prop->name, "Priority") || text_equal(prop->name, "sharing"))
            props_set(&kept, prop->name, prop->value);
    return kept;
}

static struct node *add_node(struct cluster *cluster, const char *name, const props *attributes,
                             struct row_change *change)
{
    struct node *node = NEW(struct node);
    node->name = intern(name);
    node->attributes = placement_attributes(name, attributes);
    HASH_ADD_KEYPTR(hh, cluster->by_name, node->name, strlen(name), node);
    cluster->size++;
    cluster->stale |= cluster->rows_used == cluster->nodes.count;
    if (!cluster->stale)
        add_row(cluster, node, change);
    return node;
}

struct node *cluster_put_node(struct cluster *cluster, const char *name, const props *attributes,
                              struct row_change *change)
{
    struct node *node = table_find(cluster->by_name, name);
    *change = (struct row_change){0};
    if (!node)
        return add_node(cluster, name, attributes, change);
    AUTO_PROPS props old = node->attributes;
    node->attributes = placement_attributes(name, attributes);
    change->moved = props_get(&old, "queue") != props_get(&node->attributes, "queue");
    if (!cluster->stale && !props_equal(&old, &node->attributes))
        fill_row(cluster, node, change);
    return node;
}

void cluster_remove_node(struct cluster *cluster, struct node *node, struct row_change *change)
{
    size_t row = node->index;
    *change = (struct row_change){true, row, UINT64_MAX, .moved = true, .old_host = node->host};
    count_sharing(cluster, node->sharing, -1);
    HASH_DEL(cluster->by_name, node);
    node_free(node);
    cluster->size--;
    if (cluster->stale)
        return;
    cluster->nodes.items[row] = &cluster->vacant;
    bitmap_put(&cluster->all, row, false);
    memset(cluster_row(cluster, cluster->available, row), 0,
           cluster->consumables.count * sizeof *cluster->available);
    for (struct partition *next = cluster->partitions; next; next = next->next)
        partition_remove(next, row);
    tie(cluster, row, &(strings){0});
    cluster->moved_at = ++cluster->stamp;
}

void cluster_arrange(struct cluster *cluster)
{
    size_t rows = cluster->size + cluster->size / 4 + SPARE_ROWS, width = cluster->resources.count;
    forget_arrangement(cluster);
    vec_each(resource, &cluster->resources)
        if (*resource && resource_is_consumable(*resource))
            vec_push(&cluster->consumables, *resource);
    while (cluster->nodes.count < rows)
        vec_push(&cluster->nodes, &cluster->vacant);
    cluster->vacant.values = xcalloc(width, sizeof *cluster->vacant.values);
    cluster->columns = xcalloc(width, sizeof(struct column *));
    cluster->changed_at = xcalloc(width, sizeof *cluster->changed_at);
    cluster->available = xcalloc(rows * cluster->consumables.count, sizeof *cluster->available);
    cluster->all = bitmap_empty(rows);
    cluster->by_host = cluster_partition(cluster, builtin(cluster, "host"));
    cluster->hosts = &cluster->by_host->lists;
    cluster->sharing_hosts = &cluster->by_host->shared;
    open_queue_nodes(cluster, UNTIED);
    table_each(node, cluster->by_name)
        add_row(cluster, node, &(struct row_change){0});
    cluster->arrangement++;
    cluster->stale = false;
}

/* Reading. */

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

const struct partition *cluster_partition(struct cluster *cluster, const struct resource *group)
{
    struct partition *partition = cluster->partitions;
    while (partition && partition->group != group)
        partition = partition->next;
    if (partition)
        return partition;
    partition = partition_create(group, cluster->nodes.count);
    LL_PREPEND(cluster->partitions, partition);
    vec_each(node, &cluster->nodes)
        if (*node != &cluster->vacant)
            partition_put(partition, *node);
    return partition;
}

const struct column *cluster_column(const struct cluster *cluster, const struct resource *resource)
{
    struct column **column = &cluster->columns[resource->index];
    if (!*column) {
        *column = column_create(cluster->nodes.count);
        bitmap_each(node, &cluster->all)
            column_put(*column, node, &cluster->nodes.items[node]->values[resource->index]);
    }
    return *column;
}

struct bitmap cluster_hosts_of(const struct cluster *cluster, const node_list *nodes)
{
    struct bitmap set = bitmap_empty(cluster->nodes.count);
    vec_each(node, nodes)
        vec_each(fellow, &cluster->hosts->items[cluster->nodes.items[*node]->host])
            bitmap_put(&set, *fellow, true);
    return set;
}
