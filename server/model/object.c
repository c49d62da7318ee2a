#include "server/model/object.h"

#include "common/base/table.h"

struct object *object_find(const struct server *server, enum object_kind kind, const char *name)
{
    const struct resource *resource =
        kind == KIND_RESOURCE ? resource_find(&server->config.resources, name) : NULL;
    name = resource ? resource->name : name;
    return table_find(server->config.objects[kind], name);
}

const char *object_value(const struct object *object, const char *name)
{
    const char *value = props_get(&object->attributes, name);
    return value ? value : attribute_find(object->kind, name)->fallback;
}

const props *server_settings(const struct server *server)
{
    return &server->config.objects[KIND_SERVER]->attributes;
}

const char *server_setting(const struct server *server, const char *name)
{
    return object_value(server->config.objects[KIND_SERVER], name);
}

int64_t server_seconds(const struct server *server, const char *name)
{
    return value_amount(TYPE_DURATION, server_setting(server, name));
}

bool is_true(const char *value)
{
    return value && *value == 'T';
}

struct queue *queue_find(const struct server *server, const char *name)
{
    return (struct queue *)object_find(server, KIND_QUEUE, name);
}

bool queue_is_preemptible(const struct server *server, const char *name)
{
    const struct object *queue = object_find(server, KIND_QUEUE, name);
    return queue && is_true(object_value(queue, "preemptible"));
}

bool queue_routes(const struct queue *queue)
{
    return text_equal(props_get(&queue->object.attributes, "queue_type"), "Route");
}

const char *queue_limit(const struct server *server, const struct queue *queue, const char *group,
                        const char *resource)
{
    const char *value = props_get_in(&queue->object.attributes, group, resource);
    return value ? value : props_get_in(server_settings(server), group, resource);
}

char *list_edit(const char *old, const char *given, bool adding)
{
    AUTO_STRINGS strings before = text_split(old, ',');
    AUTO_STRINGS strings changed = text_split(given, ',');
    AUTO_STRINGS strings after = {0};
    vec_each(item, &before)
        if (adding || !strings_contain(&changed, *item))
            vec_push(&after, xstrdup(*item));
    vec_each(item, &changed)
        if (adding && !strings_contain(&after, *item))
            vec_push(&after, xstrdup(*item));
    return strings_join(&after, ",");
}
