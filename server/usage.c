#include "server/usage.h"

#include <inttypes.h>

#include "common/duration.h"
#include "common/size.h"

static void add(struct usage_list *list, const char *name, enum value_type type, int64_t amount)
{
    __typeof__(*list->items) *item = &list->items[list->count++];
    item->name = name;
    item->type = type;
    if (type == TYPE_LONG)
        snprintf(item->text, sizeof item->text, "%" PRId64, amount);
    else if (type == TYPE_DURATION)
        memcpy(item->text, duration_format(amount).text, sizeof item->text);
    else
        memcpy(item->text, size_format((struct size){amount, UNIT_KB, false}).text,
               sizeof item->text);
}

struct usage_list usage_list(const struct run *run)
{
    struct usage_list list = {0};
    const char *ncpus = props_get(&run->shape->resources, "ncpus");
    add(&list, "cpupercent", TYPE_LONG, run->usage.cpupercent);
    add(&list, "cput", TYPE_DURATION, run->usage.cput);
    add(&list, "mem", TYPE_SIZE, run->usage.mem);
    add(&list, "ncpus", TYPE_LONG, value_amount(TYPE_LONG, ncpus));
    add(&list, "vmem", TYPE_SIZE, run->usage.vmem);
    add(&list, "walltime", TYPE_DURATION, run->usage.walltime);
    return list;
}
