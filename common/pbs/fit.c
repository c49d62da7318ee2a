#include "common/pbs/fit.h"

#include <strings.h>

int64_t amount_offered(const struct resource *resource, const char *text, int64_t amount)
{
    return !text ? resource_unset_amount(resource) : amount > 0 ? amount : 0;
}

static bool describes_processes(const struct resource *resource)
{
    return text_equal(resource->name, "mpiprocs") || text_equal(resource->name, "ompthreads");
}

enum need_role need_role(const struct chunk_need *need, bool first)
{
    const struct resource *resource = need->resource;
    if (!resource)
        return NEED_NOTHING;
    if (!resource_is_consumable(resource))
        return describes_processes(resource) ? NEED_NOTHING : NEED_CONDITION;
    return need->amount > 0 && (first || resource->flags & RESOURCE_CONSUMED) ? NEED_CLAIM
                                                                              : NEED_NOTHING;
}

static bool has_every_item(const char *array, const char *wanted)
{
    AUTO_STRINGS strings offered = text_split(array, ',');
    AUTO_STRINGS strings items = text_split(wanted, ',');
    vec_each(item, &items)
        if (!strings_contain(&offered, *item))
            return false;
    return true;
}

bool condition_is_met(const struct chunk_need *condition, const char *text, int64_t amount)
{
    switch (condition->resource->type) {
    case TYPE_STRING:
        if (text_equal(condition->resource->name, "host"))
            return strcasecmp(text, condition->value) == 0;
        return text_equal(text, condition->value);
    case TYPE_STRING_ARRAY:
        return has_every_item(text, condition->value);
    case TYPE_BOOLEAN:
        return amount == condition->amount;
    default:
        return amount >= condition->amount;
    }
}

bool resource_is_released(const char *name, const char *released)
{
    AUTO_STRINGS strings names = text_split(released, ',');
    vec_each(each, &names)
        if (strcasecmp(*each, name) == 0)
            return true;
    return false;
}

bool resource_outlasts_suspension(const struct resource *resource, const char *released)
{
    return released ? !resource_is_released(resource->name, released)
                    : resource->type == TYPE_SIZE || text_equal(resource->name, "ngpus");
}

props resources_kept(const props *resources, const char *released)
{
    props kept = {0};
    vec_each(prop, resources)
        if (released && !resource_is_released(prop->name, released))
            props_set(&kept, prop->name, prop->value);
    return kept;
}

strings queues_served(const props *attributes)
{
    strings queues = text_split(props_get(attributes, "queue"), ',');
    if (!queues.count)
        vec_push(&queues, xstrdup(UNTIED));
    return queues;
}

static const char *const node_sharings[] = {
    [DEFAULT_SHARED] = "default_shared",
    [DEFAULT_EXCL] = "default_excl",
    [DEFAULT_EXCLHOST] = "default_exclhost",
    [IGNORE_EXCL] = "ignore_excl",
    [FORCE_EXCL] = "force_excl",
    [FORCE_EXCLHOST] = "force_exclhost",
};

const char *node_sharing_canonical(const char *text)
{
    int choice = text_choice(text, node_sharings, COUNT_OF(node_sharings));
    return choice < 0 ? NULL : node_sharings[choice];
}

enum node_sharing node_sharing_of(const props *attributes)
{
    const char *text = props_get(attributes, "sharing");
    int choice = text ? text_choice(text, node_sharings, COUNT_OF(node_sharings)) : -1;
    return choice < 0 ? DEFAULT_SHARED : (enum node_sharing)choice;
}
