#include "server/api/config_rules.h"

#include <ctype.h>
#include <strings.h>

#include "common/base/table.h"
#include "common/pbs/dyn_res.h"
#include "server/admit/admission.h"
#include "server/admit/resource_list.h"
#include "server/agents/after_restore.h"
#include "server/agents/agent.h"
#include "server/agents/liveness.h"
#include "server/hooks/catalog.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/model/config.h"
#include "server/model/job_index.h"
#include "server/model/problems.h"
#include "server/model/reservation.h"
#include "server/request/access.h"

enum {
    MAX_QUEUE_NAME = 15,
    MAX_NAME = 63,
};

bool fail_unknown_object(enum object_kind kind, struct error *err)
{
    if (kind == KIND_HOOK)
        return fail_plain(err, E_HOOK, "hook not found");
    return fail_code(err, kind == KIND_QUEUE  ? E_UNKNOWN_QUEUE
                          : kind == KIND_NODE ? E_UNKNOWN_NODE
                                              : E_UNKNOWN_RESOURCE);
}

/* The resource that the change is about, if it is built in. */
static const struct resource *built_in(const struct change *change)
{
    return change->kind == KIND_RESOURCE && !change->object
               ? resource_find(&change->request->server->config.resources, change->name)
               : NULL;
}

static bool is_name(const char *name, enum object_kind kind)
{
    size_t size = text_name_span(name, kind == KIND_RESOURCE ? "_-" : "_-.");
    bool opens_well =
        isalpha((unsigned char)*name) || (kind == KIND_NODE && isdigit((unsigned char)*name));
    return opens_well && size <= MAX_NAME && !name[size];
}

bool check_creation(const struct change *change, struct error *err)
{
    if (change->kind == KIND_HOOK)
        return check_hook_name(change->name, change->object != NULL, err);
    if (change->object || (built_in(change) && !resource_is_replaceable(built_in(change))))
        return fail_code(err, change->kind == KIND_QUEUE  ? E_QUEUE_EXISTS
                              : change->kind == KIND_NODE ? E_NODE_EXISTS
                                                          : E_RESOURCE_EXISTS);
    if (change->kind == KIND_QUEUE && strlen(change->name) > MAX_QUEUE_NAME)
        return fail_with(err, E_QUEUE_NAME, ": at most %d characters", MAX_QUEUE_NAME);
    /* Inside -L, these two name a member's queue and delay. */
    bool reserved = change->kind == KIND_RESOURCE && (strcasecmp(change->name, "queue") == 0 ||
                                                      strcasecmp(change->name, "after") == 0);
    return (is_name(change->name, change->kind) && !reserved) ||
           fail_with(err, E_BAD_VALUE, ": '%.80s' cannot be the name of a %s", change->name,
                     object_kind_name(change->kind));
}

bool check_existence(const struct change *change, struct error *err)
{
    if (built_in(change))
        return fail_with(err, E_INVALID_REQUEST, ": %s is built in", change->name);
    if (change->kind == KIND_QUEUE && change->object &&
        reservation_find(change->request->server, change->name))
        return fail_with(err, E_INVALID_REQUEST, ": %s belongs to a reservation", change->name);
    return change->object || fail_unknown_object(change->kind, err);
}

const char *inherited_value(const struct change *change, const char *key)
{
    if (change->kind == KIND_NODE && change->object)
        return props_get(&((const struct vnode *)change->object)->host->reported, key);
    return attribute_find(change->kind, key)->fallback;
}

/* NULL if the attribute is unset, or stays as it was. */
static const char *new_value(const struct change *change, const char *name)
{
    const char *value = props_get(&change->attributes, name);
    return change->object && props_get(&change->object->attributes, name) == value ? NULL : value;
}

static bool check_queues_exist(const struct change *change, const char *name, struct error *err)
{
    AUTO_STRINGS strings queues = text_split(new_value(change, name), ',');
    vec_each(queue, &queues)
        if (!queue_find(change->request->server, *queue))
            return fail_with(err, E_UNKNOWN_QUEUE, " %.80s", *queue);
    return true;
}

/* Defaults pass the checks that a user's values do. */
static bool check_defaults(const struct change *change, struct error *err)
{
    struct server *server = change->request->server;
    AUTO_PROPS props defaults = {0};
    vec_each(prop, &change->attributes) {
        const char *name = prop_name_in(prop, "default_chunk");
        if (name && !(resource_find(&server->config.resources, name)->flags & RESOURCE_HOST))
            return fail_with(err, E_NOT_FOR_SELECT, ": %s", name);
        name = prop_name_in(prop, "resources_default");
        if (name && new_value(change, prop->name) &&
            !asked_set(server, ROLE_MANAGER, resource_find(&server->config.resources, name),
                       prop->value, &defaults, err))
            return false;
    }
    return draft_vet(change->request, &defaults, err);
}

static bool could_be_a_host(const struct server *server, const char *pattern)
{
    return strpbrk(pattern, "*?[") || strcasecmp(pattern, server->host) == 0 ||
           vnode_find(server, pattern);
}

static bool check_role(struct change *change, const char *role, struct error *err)
{
    AUTO_STRINGS strings entries = text_split(new_value(change, role), ',');
    vec_each(entry, &entries) {
        const char *at = strrchr(*entry, '@');
        if (!at || at == *entry || !at[1])
            return fail_with(err, E_BAD_HOST, ": write %.80s as USER@HOST or USER@*", *entry);
        if (strchr(at, '.') && !could_be_a_host(change->request->server, at + 1))
            request_warn(change->request,
                         "the cluster has no host %s. For the account %s, write %s@* in %s", at + 1,
                         *entry, *entry, role);
    }
    return true;
}

static bool check_server(struct change *change, struct error *err)
{
    if (!check_role(change, "managers", err) || !check_role(change, "operators", err))
        return false;
    if (!text_equal(props_get(&change->attributes, "fence_command"),
                    server_setting(change->request->server, "fence_command")) &&
        !identity_owns_cluster(change->request->server, change->request->user))
        return fail_with(err, E_UNAUTHORIZED,
                         "(only root on the server's host may change fence_command)");
    const char *queue = new_value(change, "default_queue");
    if (queue && !queue_find(change->request->server, queue))
        return fail_with(err, E_UNKNOWN_QUEUE, " %.80s: create it first", queue);
    return check_defaults(change, err);
}

static bool check_preemptible(const struct change *change, struct error *err)
{
    if (!is_true(props_get(&change->attributes, "preemptible")))
        return true;
    if (text_equal(props_get(&change->attributes, "queue_type"), "Route"))
        return fail_with(err, E_BAD_VALUE, " preemptible: no job runs in a routing queue");
    table_each(reservation, change->request->server->reservations)
        if (text_equal(reservation->home, change->name) && !reservation->denial)
            return fail_with(
                err, E_BUSY,
                ": reservation %s has the nodes and limits of %s, so that cannot be preemptible",
                reservation->name, change->name);
    return true;
}

static bool check_queue(struct change *change, struct error *err)
{
    const char *given = props_get(&change->attributes, "queue_type"), *type = NULL;
    if (given) {
        type = strncasecmp(given, "Execution", strlen(given)) == 0 ? "Execution"
               : strncasecmp(given, "Route", strlen(given)) == 0   ? "Route"
                                                                   : NULL;
        if (!type)
            return fail_with(err, E_BAD_VALUE, " queue_type: it is Execution or Route");
        props_set(&change->attributes, "queue_type", type);
    }
    if (is_true(props_get(&change->attributes, "enabled")) && !type)
        return fail_with(err, E_QUEUE_INCOMPLETE, ": set its queue_type to execution or route");
    if (change->object && !text_equal(type, object_value(change->object, "queue_type")) &&
        queue_has_jobs(change->request->server, change->name))
        return fail_plain(err, E_BUSY, "Cannot change the type of a queue that has jobs");
    return check_preemptible(change, err) && check_defaults(change, err);
}

static bool check_node(struct change *change, struct error *err)
{
    return check_queues_exist(change, "queue", err);
}

static bool names_resource(const struct object *object, const struct prop *prop,
                           const char *resource)
{
    const struct attribute *attribute = attribute_find(object->kind, prop->name);
    if (text_equal(prop->name, "restrict_res_to_release_on_suspend"))
        return resource_is_released(resource, prop->value);
    if (text_equal(prop->name, DYN_RES))
        return dyn_res_names(prop->value, resource);
    if (attribute->flags & ATTR_LIMITS)
        return text_equal(prop_name_in(prop, attribute->name), resource);
    return (text_equal(prop->name, "job_sort_formula") || text_equal(prop->name, "node_sort_key") ||
            text_equal(prop->name, "node_group_key") || text_equal(prop->name, "job_sort_key") ||
            text_equal(prop->name, "fairshare_resource") ||
            text_equal(prop->name, "charge_formula") ||
            text_equal(prop->name, "fairshare_usage_res")) &&
           text_has_word(prop->value, resource);
}

/* Whether a limit, a formula, a key or a reservation still names a resource that is about to change
 * or go. */
static bool check_policy_spares(struct server *server, const char *resource, struct error *err)
{
    table_each(each, server->reservations)
        if (each->shape && !each->denial && shape_names_resource(server, each->shape, resource))
            return fail_with(err, E_BUSY, ": reservation %s names it", each->name);
    for (enum object_kind kind = KIND_SERVER; kind <= KIND_QUEUE; kind++)
        each_object(object, server, kind)
            vec_each(prop, &object->attributes)
                if (names_resource(object, prop, resource))
                    return fail_with(err, E_BUSY, ": %s of %s %s names it", prop->name,
                                     object_kind_name(kind), object->name);
    return true;
}

static bool check_resource_unused(struct server *server, const char *name, struct error *err)
{
    const struct shape *cleared = NULL;
    if (!check_policy_spares(server, name, err))
        return false;
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (shape_names_resource(server, run->shape, name))
            return fail_with(err, E_RESOURCE_BUSY,
                             ": a running job asks for it, so wait for its end");
    each_job(job, server) {
        vec_each(member, &job->members) {
            if (job->finished || member->state != MEMBER_IN_PLAY || member->shape == cleared)
                continue;
            if (shape_names_resource(server, member->shape, name))
                return fail_with(err, E_RESOURCE_BUSY,
                                 ": a waiting job asks for it, so alter or delete that first");
            cleared = member->shape;
        }
    }
    return true;
}

static bool is_value_of(const struct prop *prop, const char *resource)
{
    const char *dot = strchr(prop->name, '.');
    return dot && text_equal(dot + 1, resource);
}

static bool check_values_fit(const struct server *server, const char *name, enum value_type type,
                             struct error *err)
{
    int64_t amount = 0;
    for (enum object_kind kind = 0; kind < KIND_RESOURCE; kind++)
        each_object(object, server, kind)
            vec_each(prop, &object->attributes)
                if (is_value_of(prop, name) && !value_parse(type, prop->value, &amount))
                    return fail_with(err, E_BAD_VALUE, ": %s %s has %s = %.80s, which is not %s",
                                     object_kind_name(kind), object->name, prop->name, prop->value,
                                     value_type_hint(type));
    return true;
}

static bool check_resource(struct change *change, struct error *err)
{
    struct server *server = change->request->server;
    const char *type_name = props_get(&change->attributes, "type");
    const char *letters = props_get(&change->attributes, "flag");
    enum value_type type = TYPE_STRING;
    unsigned flags = 0;
    value_type_parse(type_name ? type_name : "string", &type);
    resource_flags_parse(letters ? letters : "", &flags);
    if (!value_type_is_numeric(type) &&
        flags & (RESOURCE_CONSUMED | RESOURCE_FIRST_NODE | RESOURCE_POOLED))
        return fail_plain(err, E_BAD_VALUE,
                          "Erroneous to have flag 'n', 'f', or 'q' on resource \"%s\" which is "
                          "type string, string_array, or boolean.",
                          change->name);
    if (flags & (RESOURCE_CONSUMED | RESOURCE_FIRST_NODE) && !(flags & RESOURCE_HOST))
        return fail_with(err, E_BAD_VALUE, ": the flags n and f need h");
    AUTO_FREE char *canonical = resource_flags_format(flags);
    props_set(&change->attributes, "type", value_type_name(type));
    props_set(&change->attributes, "flag", flags ? canonical : NULL);
    const struct resource *before = resource_find(&server->config.resources, change->name);
    if (!before ||
        (change->object && props_equal(&change->attributes, &change->object->attributes)))
        return true;
    return check_resource_unused(server, before->name, err) &&
           check_values_fit(server, before->name, type, err);
}

static bool check_hook(struct change *change, struct error *err)
{
    return check_hook_attributes(&change->attributes, err);
}

bool check_attributes(struct change *change, struct error *err)
{
    static bool (*const checks[KIND_JOB])(struct change *, struct error *) = {
        [KIND_SERVER] = check_server,     [KIND_QUEUE] = check_queue, [KIND_NODE] = check_node,
        [KIND_RESOURCE] = check_resource, [KIND_HOOK] = check_hook,
    };
    return !checks[change->kind] || checks[change->kind](change, err);
}

/* Rewrites each value of a resource for its new type, or without `resource` drops it. */
static void rewrite_values(struct server *server, const char *name, const struct resource *resource)
{
    for (enum object_kind kind = 0; kind < KIND_RESOURCE; kind++) {
        each_object(object, server, kind) {
            for (size_t i = object->attributes.count; i-- > 0;) {
                struct prop prop = object->attributes.items[i];
                if (!is_value_of(&prop, name))
                    continue;
                bool stays = resource && (resource->flags & RESOURCE_HOST ||
                                          !prop_name_in(&prop, "default_chunk"));
                AUTO_FREE char *value = stays ? value_canonical(resource->type, prop.value) : NULL;
                props_set(&object->attributes, prop.name, value);
                object_changed(server, object);
            }
        }
    }
}

void follow_change(const struct change *change)
{
    struct server *server = change->request->server;
    const char *name = change->object->name;
    if (change->kind == KIND_RESOURCE)
        rewrite_values(server, name, resource_find(&server->config.resources, name));
    if (server->backlog->lanes && change->kind != KIND_NODE && change->kind != KIND_HOOK)
        jobs_route(server);
    if (change->frees_node)
        backoff_end(server, (struct vnode *)change->object);
    if (change->kind == KIND_SERVER) {
        liveness_settings_changed(server);
        /* The change may be the cure, and the next mail will tell. */
        problem_clear(server, "mail", "");
    }
}

static bool check_queue_unused(const struct server *server, const char *name, struct error *err)
{
    if (queue_has_jobs(server, name))
        return fail_with(err, E_BUSY, ": it has jobs, so move or delete them first");
    if (text_equal(server_setting(server, "default_queue"), name))
        return fail_with(err, E_BUSY, ": it is the server's default_queue");
    each_object(node, server, KIND_NODE) {
        AUTO_STRINGS strings queues = text_split(object_value(node, "queue"), ',');
        if (strings_contain(&queues, name))
            return fail_with(err, E_BUSY, ": node %s is tied to it", node->name);
    }
    return true;
}

bool delete_object(const struct change *change, struct error *err)
{
    struct server *server = change->request->server;
    struct object *object = change->object;
    if (change->kind == KIND_QUEUE && !check_queue_unused(server, object->name, err))
        return false;
    if (change->kind == KIND_RESOURCE) {
        if (!check_resource_unused(server, object->name, err))
            return false;
        rewrite_values(server, object->name, NULL);
    }
    if (change->kind == KIND_NODE) {
        struct host *host = ((struct vnode *)object)->host;
        if (host_has_runs(host))
            return fail_with(err, E_BUSY,
                             ": it has jobs, so take it offline and wait for their end");
        AUTO_FREE char *reservations = vnode_reservations(server, (struct vnode *)object);
        if (reservations)
            return fail_with(err, E_BUSY, ": it is reserved by %.200s", reservations);
        agent_detach(server, host);
        restore_settle(server, host, (wire_list){0});
    }
    object_remove(server, object);
    return true;
}
