#include "sched/cluster/changes.h"

#include <utlist.h>

#include "common/base/mem.h"

struct change_list change_list_create(size_t rows)
{
    return (struct change_list){.nodes = xcalloc(rows, sizeof(struct change))};
}

void change_list_note(struct change_list *list, size_t node)
{
    struct change *change = &list->nodes[node];
    if (change->stamp)
        DL_DELETE(list->latest, change);
    DL_PREPEND(list->latest, change);
    change->stamp = ++list->stamp;
}
