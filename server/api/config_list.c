/* What qmgr, qstat -Q and -B, and pbsnodes read. */
#include <inttypes.h>

#include "common/net/conf.h"
#include "common/pbs/dyn_res.h"
#include "server/api/config_rules.h"
#include "server/api/handlers.h"
#include "server/hooks/catalog.h"
#include "server/model/reservation.h"
#include "server/report/node_view.h"
#include "server/report/totals.h"

static void set_taken(props *values, const char *name, char *text)
{
    props_set(values, name, text);
    free(text);
}

/* ID/CPU for each cpu in use. A free slot keeps its number. */
static char *vnode_jobs(const struct server *server, const struct vnode *vnode)
{
    const int64_t most_listed = 4096;
    struct buf list = {0};
    int64_t cpu = 0;
    vec_each(slot, &vnode->slots) {
        const struct run *run =
            run_is_under_way(slot->run) && !slot->site->vacated ? slot->run : NULL;
        int64_t cpus = !run || slot->ncpus < 1     ? 1
                       : slot->ncpus < most_listed ? slot->ncpus
                                                   : most_listed;
        AUTO_FREE char *id =
            run && run->state != RUN_SUSPENDED ? job_id(server, run->job, run->index) : NULL;
        for (int64_t i = 0; id && i < cpus; i++)
            buf_printf(&list, "%s%s/%" PRId64, list.size ? "," : "", id, cpu + i);
        cpu += cpus;
    }
    return list.data;
}

static void add_vnode_status(const struct server *server, const struct vnode *vnode, props *values)
{
    vec_each(prop, &vnode->effective)
        props_set(values, prop->name, prop->value);
    set_taken(values, "state", vnode_state(server, vnode));
    set_taken(values, "comment", vnode_comment(server, vnode));
    set_taken(values, "jobs", vnode_jobs(server, vnode));
    set_taken(values, "resv", vnode_reservations(server, vnode));
    set_taken(values, "last_state_change_time", value_format(TYPE_TIME, vnode->state_changed));
    if (vnode->last_used)
        set_taken(values, "last_used_time", value_format(TYPE_TIME, vnode->last_used));
    vec_each(slot, &server->config.resources) {
        const struct resource *resource = *slot;
        if (!resource || !resource_is_consumable(resource) ||
            !(vnode_in_use(vnode, resource) ||
              props_get_in(&vnode->effective, "resources_available", resource->name)))
            continue;
        AUTO_FREE char *amount = format_booked(resource, vnode_in_use(vnode, resource));
        props_set_in(values, "resources_assigned", resource->name, amount);
    }
}

static void add_status(const struct server *server, const struct object *object, props *values)
{
    bool scheduling = is_true(server_setting(server, "scheduling"));
    if (object->kind == KIND_NODE)
        add_vnode_status(server, (const struct vnode *)object, values);
    if (object->kind == KIND_QUEUE || object->kind == KIND_SERVER)
        totals_show(server, object, values);
    if (object->kind == KIND_SERVER) {
        props_set(values, "server_state", scheduling ? "Active" : "Idle");
        props_set(values, "server_host", server->host);
        props_set(values, "pbs_version", PBS_VERSION);
    } else if (object->kind == KIND_SCHED) {
        props_set(values, "sched_host", server->host);
        props_set(values, "scheduling", server_setting(server, "scheduling"));
        props_set(values, "state", server->scheduler ? "idle" : "down");
    }
}

static void put_group(const struct request *request, const struct attribute *group,
                      const props *values, struct writer *out)
{
    bool begun = false;
    vec_each(prop, values) {
        const char *name = prop_name_in(prop, group->name);
        const struct resource *resource =
            name ? resource_find(&request->server->config.resources, name) : NULL;
        if (!resource || (resource->flags & RESOURCE_INVISIBLE && request->role < ROLE_OPERATOR))
            continue;
        if (!begun)
            put_map(out, group->name);
        begun = true;
        value_put(out, name, group->flags & ATTR_LIMITS ? group->type : resource->type,
                  prop->value);
    }
    if (begun)
        put_end(out);
}

static void put_lines(struct writer *out, const char *key, const char *text)
{
    AUTO_STRINGS strings lines = text_split(text, '\n');
    put_strings(out, key, &lines);
}

static void put_suspended(const struct server *server, const struct vnode *vnode,
                          struct writer *out)
{
    AUTO_STRINGS strings ids = {0};
    vec_each(slot, &vnode->slots) {
        if (!slot->run || slot->run->state != RUN_SUSPENDED)
            continue;
        AUTO_FREE char *id = job_id(server, slot->run->job, slot->run->index);
        if (!strings_contain(&ids, id))
            vec_push(&ids, xstrdup(id));
    }
    put_strings(out, KEY(listed_object, suspended_jobs), &ids);
}

static void put_object(struct request *request, const struct object *object)
{
    struct writer *out = &request->reply;
    struct attribute_table table = attributes_of(object->kind);
    struct config_list_request asked = READ(config_list_request, request->body);
    AUTO_PROPS props values = props_copy(&object->attributes);
    if (!asked.settable)
        add_status(request->server, object, &values);
    if (object->kind == KIND_NODE && asked.as_set) {
        props_set(&values, "state", object_value(object, "state") ? "offline" : "free");
        props_set(&values, "comment", object_value(object, "comment"));
    }
    BEGIN_PART(out, NULL, listed_object,
               {.name = object->kind == KIND_SERVER ? request->server->name : object->name});
    put_map(out, KEY(listed_object, attributes));
    vec_each(attribute, &table) {
        const char *value = props_get(&values, attribute->name);
        if (attribute->flags & ATTR_RESOURCES)
            put_group(request, attribute, &values, out);
        else if (value && text_equal(attribute->name, DYN_RES))
            put_lines(out, attribute->name, value);
        else if (!asked.settable || attribute->set_by != ROLE_NOBODY)
            value_put(out, attribute->name, attribute->type, value ? value : attribute->fallback);
    }
    put_end(out);
    if (object->kind == KIND_NODE)
        put_suspended(request->server, (const struct vnode *)object, out);
    put_end(out);
}

static void put_built_in(struct request *request, const struct resource *resource)
{
    struct object object = {.kind = KIND_RESOURCE, .name = resource->name};
    props_set(&object.attributes, "type",
              value_type_name(resource->type == TYPE_DURATION ? TYPE_LONG : resource->type));
    if (resource->flags)
        set_taken(&object.attributes, "flag", resource_flags_format(resource->flags));
    put_object(request, &object);
    props_free(&object.attributes);
}

static void put_named(struct request *request, enum object_kind kind, const char *name)
{
    const struct server *server = request->server;
    bool single = kind == KIND_SERVER || kind == KIND_SCHED;
    const struct object *object = object_find(server, kind, single ? SINGLE_NAME : name);
    if (object) {
        put_object(request, object);
    } else if (kind == KIND_RESOURCE && resource_find(&server->config.resources, name)) {
        put_built_in(request, resource_find(&server->config.resources, name));
    } else {
        struct error err;
        fail_unknown_object(kind, &err);
        put_error(BEGIN_PART(&request->reply, NULL, listed_object, {.name = name}), &err);
        put_end(&request->reply);
    }
}

typedef VEC(const char *) name_list;

static name_list chosen_names(const struct server *server, enum object_kind kind,
                              const struct config_list_request *asked)
{
    name_list names = {0};
    wire_each(name, as_list(asked->names))
        vec_push(&names, as_str(name));
    if (names.count)
        return names;
    bool rebuilds_queues = kind == KIND_QUEUE && asked->settable;
    each_object(object, server, kind)
        if (!(rebuilds_queues && reservation_find(server, object->name)))
            vec_push(&names, object->name);
    return names;
}

bool handle_config_list(struct request *request, struct error *err)
{
    enum object_kind kind = KIND_SERVER;
    struct config_list_request asked = READ(config_list_request, request->body);
    if (!object_kind_parse(asked.kind, &kind) || kind == KIND_JOB)
        return fail_with(err, E_PROTOCOL, ": no such kind of object");
    if (asked.most < 0)
        return fail_with(err, E_PROTOCOL, ": `most` may not be negative");
    if (kind == KIND_HOOK && !hooks_authorize(request, err))
        return false;
    name_list names = chosen_names(request->server, kind, &asked);
    size_t at = 0, most = asked.most > 0 ? (size_t)asked.most : SIZE_MAX;
    put_list(&request->reply, KEY(config_list_reply, objects));
    for (; at < names.count && at < most && request->reply.buf.size < WIRE_MAX_SIZE; at++)
        put_named(request, kind, names.items[at]);
    put_end(&request->reply);
    if (at < names.count) {
        put_list(&request->reply, KEY(config_list_reply, rest));
        while (at < names.count)
            put_str(&request->reply, NULL, names.items[at++]);
        put_end(&request->reply);
    }
    vec_free(&names);
    return true;
}
