#include "sched/cluster/node_sort.h"

#include "common/pbs/fit.h"
#include "common/pbs/policy_words.h"

enum {
    BLOCK = 256,     /* positions */
    PREFERENCES = 3, /* the values that follow those of the keys */
    /* A list with more than this part of the rows is picked out of the order, and not sorted. */
    LONG_LIST = 16,
};

struct key {
    struct node_sort_key text;
    const struct resource *resource; /* NULL for the node's Priority */
    size_t slot;
};

struct node_sort {
    const struct cluster *cluster;
    int64_t *assigned;
    VEC(struct key) keys;

    /* Made on first use. */
    size_t rows, width;
    int64_t *values;       /* for each row, `width` of them: those by which it has its position */
    size_t *order;         /* the row at each position */
    struct bitmap *before; /* for each block, and for the end, the rows in earlier blocks */
    struct bitmap touched;
    bool any_touched;
};

static size_t block_count(const struct node_sort *sort)
{
    return (sort->rows + BLOCK - 1) / BLOCK;
}

static void forget_order(struct node_sort *sort)
{
    free(sort->values);
    free(sort->order);
    bitmaps_free(sort->before, block_count(sort) + 1);
    bitmap_free(&sort->touched);
    vec_free(&sort->keys);
    *sort = (struct node_sort){.cluster = sort->cluster, .assigned = sort->assigned};
}

struct node_sort *node_sort_create(const struct cluster *cluster, int64_t *assigned)
{
    struct node_sort *sort = NEW(struct node_sort);
    sort->cluster = cluster;
    sort->assigned = assigned;
    return sort;
}

void node_sort_free(struct node_sort *sort)
{
    forget_order(sort);
    free(sort);
}

void node_sort_set_keys(struct node_sort *sort, const char *keys)
{
    AUTO_STRINGS strings texts = text_split(keys, ',');
    forget_order(sort);
    vec_each(text, &texts) {
        struct key key = {0};
        if (!node_sort_key_parse(*text, &key.text))
            continue;
        key.resource = resource_find(&sort->cluster->resources, key.text.resource);
        key.slot = cluster_slot(sort->cluster, key.resource);
        if (key.resource || text_equal(key.text.resource, "sort_priority"))
            vec_push(&sort->keys, key);
    }
}

/* Keeping the order. */

static int64_t value_of(const struct node_sort *sort, const struct key *key, size_t row)
{
    const struct cluster *cluster = sort->cluster;
    const struct node *node = cluster->nodes.items[row];
    if (!key->resource)
        return node->priority;
    if (key->text.amount == SORT_TOTAL || key->slot == cluster->consumables.count)
        return node->values[key->resource->index].amount;
    int64_t assigned = cluster_row(cluster, sort->assigned, row)[key->slot];
    return key->text.amount == SORT_UNUSED
               ? amount_left(cluster_row(cluster, cluster->available, row)[key->slot], assigned)
               : assigned;
}

/* The least go first. True if they changed. */
static bool read_values(struct node_sort *sort, size_t row, int64_t *values)
{
    const struct node *node = sort->cluster->nodes.items[row];
    int64_t *next = values;
    vec_each(key, &sort->keys)
        *next++ = key->text.high_first ? ~value_of(sort, key, row) : value_of(sort, key, row);
    memcpy(next, (int64_t[PREFERENCES]){~node->priority, node->gpus, node->memory_class},
           PREFERENCES * sizeof *next);
    return memcmp(values, sort->values + row * sort->width, sort->width * sizeof *values) != 0;
}

static int by_values(const void *left, const void *right, void *context)
{
    const struct node_sort *sort = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    const int64_t *of_a = sort->values + a * sort->width, *of_b = sort->values + b * sort->width;
    for (size_t i = 0; i < sort->width; i++)
        if (of_a[i] != of_b[i])
            return of_a[i] < of_b[i] ? -1 : 1;
    return (a > b) - (a < b);
}

static void make_order(struct node_sort *sort)
{
    sort->rows = sort->cluster->nodes.count;
    sort->width = sort->keys.count + PREFERENCES;
    sort->values = xcalloc((sort->rows + 1) * sort->width, sizeof *sort->values);
    sort->order = xcalloc(sort->rows, sizeof *sort->order);
    sort->touched = bitmap_empty(sort->rows);
    for (size_t row = 0; row < sort->rows; row++) {
        sort->order[row] = row;
        read_values(sort, row, sort->values + row * sort->width);
    }
    qsort_r(sort->order, sort->rows, sizeof *sort->order, by_values, sort);
    sort->before = xcalloc(block_count(sort) + 1, sizeof *sort->before);
    sort->before[0] = bitmap_empty(sort->rows);
    for (size_t at = 0; at < sort->rows; at++) {
        if (at % BLOCK == 0)
            sort->before[at / BLOCK + 1] = bitmap_copy(&sort->before[at / BLOCK]);
        bitmap_put(&sort->before[at / BLOCK + 1], sort->order[at], true);
    }
}

/* The first position from `low` to `high` whose row does not go before `row`. */
static size_t position_for(struct node_sort *sort, size_t row, size_t low, size_t high)
{
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_values(&sort->order[middle], &row, sort) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Each block's border that the row passes, one other row passes the other way. */
static void shift(struct node_sort *sort, size_t from, size_t to)
{
    size_t *order = sort->order, row = order[from];
    bool later = to > from;
    size_t low = later ? from : to, high = later ? to : from;
    memmove(order + low + !later, order + low + later, (high - low) * sizeof *order);
    order[to] = row;
    for (size_t block = low / BLOCK + 1; block <= high / BLOCK; block++) {
        bitmap_put(&sort->before[block], row, !later);
        bitmap_put(&sort->before[block], order[block * BLOCK - later], later);
    }
}

static void move(struct node_sort *sort, size_t row)
{
    int64_t *fresh = sort->values + sort->rows * sort->width; /* the spare row */
    if (!read_values(sort, row, fresh))
        return;
    size_t from = position_for(sort, row, 0, sort->rows);
    memcpy(sort->values + row * sort->width, fresh, sort->width * sizeof *fresh);
    size_t to = position_for(sort, row, 0, from);
    shift(sort, from, to < from ? to : position_for(sort, row, from + 1, sort->rows) - 1);
}

void node_sort_touch(struct node_sort *sort, size_t node)
{
    if (!sort->order)
        return;
    bitmap_put(&sort->touched, node, true);
    sort->any_touched = true;
}

static void catch_up(struct node_sort *sort)
{
    if (!sort->order)
        make_order(sort);
    if (!sort->any_touched)
        return;
    bitmap_each(row, &sort->touched) {
        move(sort, row);
        bitmap_put(&sort->touched, row, false);
    }
    sort->any_touched = false;
}

/* Using it. */

/* The first block from `first` on that has a member of the set, or the number of blocks. */
static size_t block_with(const struct node_sort *sort, const struct bitmap *set, size_t first)
{
    size_t low = first, high = block_count(sort);
    /* The last block is tried first, since a set that is used up is the commonest. */
    for (size_t middle = high - 1; low < high; middle = (low + high) / 2) {
        if (bitmap_meets_except(set, &sort->before[middle + 1], &sort->before[first]))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool node_sort_seek(struct node_sort *sort, const struct bitmap *set, size_t *cursor, size_t *node)
{
    catch_up(sort);
    size_t at = *cursor;
    while (at < sort->rows && !bitmap_has(set, sort->order[at]))
        if (++at % BLOCK == 0)
            at = BLOCK * block_with(sort, set, at / BLOCK);
    *cursor = at;
    if (at >= sort->rows)
        return false;
    *node = sort->order[at];
    return true;
}

void node_sort_list(struct node_sort *sort, node_list *nodes)
{
    catch_up(sort);
    if (nodes->count <= sort->rows / LONG_LIST) {
        if (nodes->count > 1)
            qsort_r(nodes->items, nodes->count, sizeof *nodes->items, by_values, sort);
        return;
    }
    AUTO_BITMAP struct bitmap set = bitmap_empty(sort->rows);
    vec_each(node, nodes)
        bitmap_put(&set, *node, true);
    nodes->count = 0;
    for (size_t cursor = 0, node = 0; node_sort_seek(sort, &set, &cursor, &node); cursor++)
        vec_push(nodes, node);
}
