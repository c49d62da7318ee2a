#include "server/api/config_effect.h"

#include "common/pbs/limit.h"
#include "server/admit/admission.h"
#include "server/admit/canonical.h"
#include "server/admit/walltime.h"

#define refuse(err, ...) fail_with(err, E_NOT_SUPPORTED, ": " __VA_ARGS__)

static bool check_destinations(const struct server *server, const char *given, struct error *err)
{
    AUTO_STRINGS strings destinations = text_split(given, ',');
    vec_each(destination, &destinations)
        if (!destination_is_here(server, *destination))
            return refuse(err, "%.80s is on another server, and Quiver routes only within %s",
                          *destination, server->name);
    return true;
}

static bool check_single(const struct server *server, const char *name, const char *given,
                         struct error *err)
{
    int64_t flag = 0;
    if (text_equal(name, "route_destinations"))
        return check_destinations(server, given, err);
    if (text_equal(name, "flag") && strchr(given, 'm'))
        return refuse(
            err, "Quiver has no flag m, since hooks on nodes see every resource; leave it out");
    if (text_equal(name, "flatuid") && value_parse(TYPE_BOOLEAN, given, &flag) && !flag)
        return refuse(err, "flatuid is always true: a name means the same user on every host");
    return true;
}

static bool check_group(const char *group, const struct resource *resource, struct error *err)
{
    const char *name = resource->name;
    if (text_equal(group, "resources_default") && text_equal(name, "nodect"))
        return refuse(err, "nodect counts a job's chunks; set resources_default.select");
    if (!text_equal(group, "resources_max") && !text_equal(group, "resources_min"))
        return true;
    if (text_equal(name, "min_walltime") || text_equal(name, "max_walltime"))
        return refuse(err, "%s.walltime is what bounds %s", group, name);
    return value_type_is_numeric(resource->type) ||
           refuse(err, "%s bounds amounts, and %s is not one", group, name);
}

/* A list that cannot be read is refused elsewhere. */
static bool check_limit_units(const struct server *server, const char *group, const char *name,
                              const char *given, struct error *err)
{
    AUTO_LIMIT_LIST limit_list entries = {0};
    if (!limit_list_parse(given, &entries))
        vec_each(entry, &entries)
            if (entry->value &&
                !check_units(&server->config.resources, group, name, entry->value, err))
                return false;
    return true;
}

bool check_effect(const struct server *server, const struct attribute *attribute,
                  const struct resource *resource, const char *given, struct error *err)
{
    if (!resource)
        return check_single(server, attribute->name, given, err);
    if (!check_group(attribute->name, resource, err) ||
        (text_equal(attribute->name, "resources_default") &&
         text_equal(resource->name, "soft_walltime") && !soft_walltime_check(given, err)))
        return false;
    if (attribute->flags & ATTR_LIMITS)
        return check_limit_units(server, attribute->name, resource->name, given, err);
    return check_units(&server->config.resources, attribute->name, resource->name, given, err);
}
