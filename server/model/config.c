#include "server/model/config.h"

#include "common/base/intern.h"
#include "common/proto/protocol.h"
#include "server/model/event.h"
#include "server/model/vnode.h"

void config_init(struct server *server)
{
    server->config.resources = resources_create();
    object_put(server, KIND_SERVER, SINGLE_NAME, &(props){0});
    object_put(server, KIND_SCHED, SINGLE_NAME, &(props){0});
}

void config_set_up(struct server *server)
{
    props queue = {0}, settings = {0};
    props_set(&queue, "queue_type", "Execution");
    props_set(&queue, "enabled", "True");
    props_set(&queue, "started", "True");
    object_changed(server, object_put(server, KIND_QUEUE, FIRST_QUEUE, &queue));
    props_set(&settings, "default_queue", FIRST_QUEUE);
    props_set(&settings, "resources_default.ncpus", "1");
    props_set(&settings, "default_chunk.ncpus", "1");
    object_changed(server, object_put(server, KIND_SERVER, SINGLE_NAME, &settings));
}

static void object_free(struct config *config, struct object *object)
{
    HASH_DEL(config->objects[object->kind], object);
    if (object->kind == KIND_NODE)
        vnode_clear(config, (struct vnode *)object);
    if (object->kind == KIND_QUEUE)
        vec_free(&((struct queue *)object)->assigned);
    intern_release(object->name);
    props_free(&object->attributes);
    limiters_free(&object->limiters);
    free(object);
}

void config_free(struct config *config)
{
    for (size_t kind = 0; kind < COUNT_OF(config->objects); kind++)
        while (config->objects[kind])
            object_free(config, config->objects[kind]);
    vec_free(&config->node_sizes);
    resources_free(&config->resources);
}

static struct object *object_create(struct config *config, enum object_kind kind, const char *name)
{
    struct object *object = kind == KIND_QUEUE  ? &NEW(struct queue)->object
                            : kind == KIND_NODE ? &vnode_create(config, name)->object
                                                : NEW(struct object);
    object->kind = kind;
    object->name = intern(name);
    HASH_ADD_KEYPTR(hh, config->objects[kind], object->name, strlen(name), object);
    return object;
}

/* Whatever was worked out from the old definitions is worked out again. */
static void resources_changed(struct server *server)
{
    shapes_drop_caches(server);
    shapes_forget_admitted(server);
    server->config.cluster_edition++;
    emit(server, EVENT_RESOURCES_CHANGED);
    vnodes_refresh(server);
}

static void define_resource(struct server *server, struct object *object)
{
    enum value_type type = TYPE_STRING;
    unsigned flags = 0;
    const char *letters = object_value(object, "flag");
    value_type_parse(object_value(object, "type"), &type);
    resource_flags_parse(letters ? letters : "", &flags);
    /* A stored m does nothing, and qmgr would refuse it in what `print server` wrote. */
    flags &= ~(unsigned)RESOURCE_SENT;
    AUTO_FREE char *kept = resource_flags_format(flags);
    props_set(&object->attributes, "flag", flags ? kept : NULL);
    resource_define(&server->config.resources, object->name, type, flags);
    resources_changed(server);
}

struct object *object_put(struct server *server, enum object_kind kind, const char *name,
                          props *attributes)
{
    struct object *object = object_find(server, kind, name);
    if (!object)
        object = object_create(&server->config, kind, name);
    props_free(&object->attributes);
    object->attributes = *attributes;
    if (kind != KIND_NODE)
        shapes_forget_admitted(server);
    *attributes = (props){0};
    if (kind == KIND_RESOURCE)
        define_resource(server, object);
    return object;
}

void object_changed(struct server *server, struct object *object)
{
    server->config.cluster_edition += object->kind <= KIND_QUEUE;
    emit(server, EVENT_OBJECT_CHANGED, .object = object);
    if (object->kind == KIND_NODE)
        vnode_refresh(server, (struct vnode *)object);
    if (object->kind == KIND_HOOK || object->kind == KIND_RESOURCE)
        emit(server, EVENT_HOOKS_CHANGED);
}

void host_changed(struct server *server, const struct host *host)
{
    vec_each(vnode, &host->vnodes)
        object_changed(server, &(*vnode)->object);
}

void object_remove(struct server *server, struct object *object)
{
    bool concerns_hooks = object->kind == KIND_HOOK || object->kind == KIND_RESOURCE;
    server->config.cluster_edition++;
    emit(server, EVENT_OBJECT_REMOVED, .object = object);
    if (object->kind == KIND_RESOURCE) {
        resource_remove(&server->config.resources, object->name);
        resources_changed(server);
    }
    object_free(&server->config, object);
    if (concerns_hooks)
        emit(server, EVENT_HOOKS_CHANGED);
}
