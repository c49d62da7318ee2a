#include "server/api/dyn_res_change.h"

#include "common/pbs/dyn_res.h"
#include "server/model/object.h"
#include "server/request/access.h"
#include "server/request/request.h"

static const struct resource *find_amount(const struct change *change, const char *name,
                                          struct error *err)
{
    const struct resource *resource =
        resource_find(&change->request->server->config.resources, name);
    if (resource && value_type_is_numeric(resource->type) && !(resource->flags & RESOURCE_HOST) &&
        !resource->built_in)
        return resource;
    if (resource)
        (void)fail_with(err, E_BAD_VALUE,
                        " " DYN_RES ": %s is not an amount of the site's without the flag h",
                        resource->name);
    else
        (void)fail_with(err, E_UNKNOWN_RESOURCE,
                        " " DYN_RES ": %.80s; `create resource` defines one", name);
    return NULL;
}

static bool add_entries(const struct change *change, const char *text, props *commands,
                        struct error *err)
{
    AUTO_PROPS props given = {0};
    if (!dyn_res_parse(text, &given, err))
        return false;
    vec_each(entry, &given) {
        const struct resource *resource = find_amount(change, entry->name, err);
        if (!resource)
            return false;
        props_set(commands, resource->name, entry->value);
    }
    return true;
}

static bool remove_entry(const struct change *change, const char *text, props *commands,
                         struct error *err)
{
    AUTO_FREE char *name = xmemdup(text, strcspn(text, " \t!"));
    const struct resource *resource = find_amount(change, name, err);
    if (resource)
        props_set(commands, resource->name, NULL);
    return resource != NULL;
}

bool dyn_res_change(struct change *change, const char *how, const char *given, struct error *err)
{
    AUTO_PROPS props commands = {0};
    bool removes = text_equal(how, "-=");
    if (removes || text_equal(how, "+="))
        dyn_res_parse(props_get(&change->attributes, DYN_RES), &commands, err);
    if (!(removes ? remove_entry : add_entries)(change, given, &commands, err))
        return false;
    AUTO_BUF struct buf text = {0};
    vec_each(entry, &commands) {
        buf_separate(&text, "\n");
        buf_printf(&text, "%s !%s", entry->name, entry->value);
    }
    AUTO_FREE char *value =
        attribute_parse(attribute_find(KIND_SCHED, DYN_RES), buf_text(&text), err);
    if (value)
        props_set(&change->attributes, DYN_RES, *value ? value : NULL);
    return value != NULL;
}

bool dyn_res_authorize(const struct change *change, struct error *err)
{
    return props_get(&change->attributes, DYN_RES) == object_value(change->object, DYN_RES) ||
           identity_owns_cluster(change->request->server, change->request->user) ||
           fail_with(err, E_UNAUTHORIZED,
                     "(only root on the server's host may change " DYN_RES ")");
}
