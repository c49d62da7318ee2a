#include "sched/cluster/partition.h"

struct partition *partition_create(const struct resource *group, size_t rows)
{
    struct partition *partition = NEW(struct partition);
    *partition = (struct partition){
        .group = group, .of_node = xcalloc(rows, sizeof(node_list)), .shared = bitmap_empty(rows)};
    return partition;
}

void partition_free(struct partition *partition)
{
    vec_each(list, &partition->lists)
        vec_free(list);
    vec_free(&partition->lists);
    for (size_t i = 0; i < partition->shared.size; i++)
        vec_free(&partition->of_node[i]);
    free(partition->of_node);
    bitmap_free(&partition->shared);
    strings_free(&partition->values);
    numbering_free(&partition->keys);
    free(partition);
}

void partition_remove(struct partition *partition, size_t node)
{
    vec_each(number, &partition->of_node[node]) {
        node_list *list = &partition->lists.items[*number];
        size_t *entry = list->items;
        while (*entry != node)
            entry++;
        *entry = list->items[--list->count];
    }
    partition->of_node[node].count = 0;
}

static strings group_values(const struct node *node, const struct resource *group)
{
    const struct expr_value *value = &node->values[group->index];
    strings values = {0};
    if (value->set && group->type == TYPE_STRING_ARRAY)
        values = text_split(value->text, ',');
    else if (value->set)
        vec_push(&values, group->type == TYPE_STRING ? xstrdup(value->text)
                                                     : value_format(group->type, value->amount));
    if (!values.count)
        vec_push(&values, xstrdup(""));
    return values;
}

void partition_put(struct partition *partition, const struct node *node)
{
    AUTO_STRINGS strings values = group_values(node, partition->group);
    partition_remove(partition, node->index);
    vec_each(value, &values) {
        size_t number = numbering_of(&partition->keys, *value);
        if (number == partition->lists.count) {
            vec_push(&partition->lists, (node_list){0});
            vec_push(&partition->values, xstrdup(*value));
        }
        node_list *list = &partition->lists.items[number];
        if (list->count) {
            bitmap_put(&partition->shared, list->items[0], true);
            bitmap_put(&partition->shared, node->index, true);
        }
        vec_push(list, node->index);
        vec_push(&partition->of_node[node->index], number);
    }
}
