#include "server/api/policy_rules.h"

#include "common/pbs/fairshare.h"
#include "server/api/dyn_res_change.h"
#include "server/model/object.h"
#include "server/request/pending_call.h"

enum {
    ANY_LIMIT = ATTR_LIMITS | ATTR_OLD_LIMIT
};

static unsigned limit_styles(enum object_kind kind, const props *attributes)
{
    unsigned styles = 0;
    vec_each(prop, attributes)
        styles |= attribute_find(kind, prop->name)->flags & ANY_LIMIT;
    return styles;
}

static bool check_amount(const struct server *server, const char *label, const char *name,
                         struct error *err)
{
    const struct resource *resource = resource_find(&server->config.resources, name);
    if (!resource)
        return fail_with(err, E_UNKNOWN_RESOURCE, " %s: %.80s", label, name);
    return value_type_is_numeric(resource->type) ||
           fail_with(err, E_BAD_VALUE, " %s: %s is not an amount", label, resource->name);
}

static bool check_limits(struct change *change, struct error *err)
{
    if (limit_styles(change->kind, &change->attributes) == ANY_LIMIT)
        return fail_with(err, E_MIXED_LIMITS, ": unset those of one style first");
    vec_each(prop, &change->attributes) {
        const struct attribute *attribute = attribute_find(change->kind, prop->name);
        const char *resource = prop_name_in(prop, attribute->name);
        bool counts = attribute->flags & ANY_LIMIT || prop_name_in(prop, "resources_available");
        if (resource && counts &&
            !check_amount(change->request->server, attribute->name, resource, err))
            return false;
    }
    return true;
}

/* The formula of that name, if it changes. */
static const char *new_formula(const struct change *change, const char *name)
{
    const char *formula = props_get(&change->attributes, name);
    return change->object && formula == props_get(&change->object->attributes, name) ? NULL
                                                                                     : formula;
}

static bool check_formulas(struct change *change, struct error *err)
{
    struct check_call check = {.job_sort_formula = new_formula(change, "job_sort_formula"),
                               .charge_formula = new_formula(change, "charge_formula")};
    const wire_value *answer = NULL;
    if (!check.job_sort_formula && !check.charge_formula)
        return true;
    AUTO_FREE char *topic =
        xasprintf("formulas %s\n%s", check.job_sort_formula ? check.job_sort_formula : "",
                  check.charge_formula ? check.charge_formula : "");
    enum call_state state = call_look_up(change->request, topic, &answer, err);
    if (state == CALL_ANSWERED && READ(check_answer, answer).in_bytes)
        request_warn(change->request, "this job_sort_formula counts sizes in bytes, where OpenPBS "
                                      "counts kb; divide a size by a size, as in mem / 1gb");
    if (state == CALL_ANSWERED && READ(check_answer, answer).price_in_bytes)
        request_warn(change->request, "this charge_formula counts sizes in bytes; divide a size by "
                                      "a size, as in mem / 1gb");
    return state == CALL_NEW ? call_check(change->request, topic, check, err)
                             : state != CALL_FAILED;
}

static bool check_job_sort_keys(struct change *change, struct error *err)
{
    AUTO_STRINGS strings keys = text_split(props_get(&change->attributes, "job_sort_key"), ',');
    struct job_sort_key key;
    vec_each(text, &keys)
        if (job_sort_key_parse(*text, &key) && key.by == SORT_BY_RESOURCE &&
            !check_amount(change->request->server, "job_sort_key", key.resource, err))
            return false;
    return true;
}

static bool check_sched(struct change *change, struct error *err)
{
    const struct server *server = change->request->server;
    AUTO_STRINGS strings keys = text_split(props_get(&change->attributes, "node_sort_key"), ',');
    struct node_sort_key key;
    vec_each(text, &keys)
        if (node_sort_key_parse(*text, &key) && !text_equal(key.resource, "sort_priority") &&
            !check_amount(server, "node_sort_key", key.resource, err))
            return false;
    const char *charged = props_get(&change->attributes, "fairshare_resource");
    const char *usage = props_get(&change->attributes, "fairshare_usage_res");
    AUTO_FREE char *measure = usage ? share_measure(usage, NULL) : NULL;
    AUTO_SHARE_TREE struct share_tree tree = {0};
    return (!charged || text_equal(charged, SHARE_BY_PRICE) ||
            check_amount(server, "fairshare_resource", charged, err)) &&
           (!measure || !share_measure_is_resource(measure) ||
            check_amount(server, "fairshare_usage_res", measure, err)) &&
           share_tree_read(props_get(&change->attributes, "fairshare_shares"), &tree, err);
}

static bool check_released(struct change *change, struct error *err)
{
    static const char setting[] = "restrict_res_to_release_on_suspend";
    AUTO_STRINGS strings names = text_split(props_get(&change->attributes, setting), ',');
    vec_each(name, &names) {
        const struct resource *resource =
            resource_find(&change->request->server->config.resources, *name);
        if (!check_amount(change->request->server, setting, *name, err))
            return false;
        if (!resource_is_consumable(resource) && !(resource->flags & RESOURCE_POOLED))
            return fail_with(err, E_BAD_VALUE, " %s: jobs do not use up %s", setting,
                             resource->name);
    }
    return true;
}

static bool check_group_keys(const struct change *change, struct error *err)
{
    AUTO_STRINGS strings keys = text_split(props_get(&change->attributes, "node_group_key"), ',');
    vec_each(key, &keys) {
        const struct resource *resource =
            resource_find(&change->request->server->config.resources, *key);
        if (!resource)
            return fail_with(err, E_UNKNOWN_RESOURCE, " node_group_key: %.80s", *key);
        if (resource->type != TYPE_STRING && resource->type != TYPE_STRING_ARRAY)
            return fail_with(err, E_BAD_VALUE,
                             " node_group_key: %s is not a string or a string array",
                             resource->name);
    }
    return true;
}

bool check_policy(struct change *change, struct error *err)
{
    if (!check_group_keys(change, err))
        return false;
    switch (change->kind) {
    case KIND_SERVER:
        return check_limits(change, err) && check_released(change, err) &&
               check_formulas(change, err);
    case KIND_QUEUE:
        return check_limits(change, err) && check_formulas(change, err);
    case KIND_SCHED:
        return dyn_res_authorize(change, err) && check_job_sort_keys(change, err) &&
               check_sched(change, err);
    default:
        return true;
    }
}
