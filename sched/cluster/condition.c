#include "sched/cluster/condition.h"

#include "common/pbs/fit.h"

static bool is_met(void *context, const struct node *node)
{
    const struct chunk_need *need = &((struct condition *)context)->need;
    const struct expr_value *value = &node->values[need->resource->index];
    return condition_is_met(need, value->text, value->amount);
}

struct condition *condition_acquire(struct filters *filters, const struct chunk_need *need)
{
    AUTO_FREE char *name = xasprintf("%s=%s", need->resource->name, need->value);
    struct condition *condition = table_open(filters->conditions, name);
    condition->selection.retest = is_met;
    condition->need = (struct chunk_need){.resource = need->resource,
                                          .value = strchr(condition->name, '=') + 1,
                                          .amount = need->amount};
    condition->filters = filters;
    condition->holders++;
    return condition;
}

void condition_release(struct condition *condition)
{
    if (--condition->holders > 0)
        return;
    HASH_DEL(condition->filters->conditions, condition);
    selection_drop(&condition->filters->selections, &condition->selection);
    free(condition);
}

const struct bitmap *condition_nodes(struct condition *condition)
{
    const struct cluster *cluster = condition->filters->cluster;
    struct selection *selection = &condition->selection;
    if (selection_is_made(selection, cluster))
        return selection->nodes;
    const struct column *column = cluster_column(cluster, condition->need.resource);
    struct bitmap nodes =
        select_alike(cluster, column->numbers, column->values.count, is_met, condition);
    selection_make(&condition->filters->selections, selection, cluster, nodes,
                   resource_bit(condition->need.resource->index));
    return selection->nodes;
}
