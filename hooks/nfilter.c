#include "hooks/nfilter.h"

static const char *const tables[] = {
    [NFILTER_AVAILABLE] = "resources_available",
    [NFILTER_ASSIGNED] = "resources_assigned",
    [NFILTER_FREE] = "resources_free",
    NULL,
};

static bool resolve(const void *resources, const char *name, struct expr_input *input,
                    struct error *err)
{
    const struct resource *resource = resource_find(resources, name);
    if (!resource || resource->flags & RESOURCE_INVISIBLE) {
        error_set(err, E_UNKNOWN_RESOURCE, "", "%.80s", name);
        resource_suggest(resources, name, RESOURCE_HOST, err);
        return false;
    }
    if (!(resource->flags & RESOURCE_HOST))
        return fail_plain(err, E_BAD_VALUE, "%s is not a resource of nodes", resource->name);
    if (input->table != NFILTER_AVAILABLE && !resource_is_consumable(resource))
        return fail_plain(err, E_BAD_VALUE, "jobs do not use up %s, so it is not in %s",
                          resource->name, tables[input->table]);
    input->key = resource->index;
    input->type = resource->type;
    return true;
}

struct expr *nfilter_compile(const char *text, const resource_table *resources,
                             enum expr_origin origin, struct error *err)
{
    const struct expr_dialect dialect = {
        .label = "nfilter",
        .result = EXPR_CONDITION,
        .tables = tables,
        .resolve = resolve,
        .context = resources,
    };
    return expr_compile(text, &dialect, origin, err);
}
