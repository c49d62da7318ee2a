#include "cmds/admin/layout.h"

#include "cmds/admin/quoting.h"
#include "common/pbs/dyn_res.h"
#include "common/proto/protocol.h"

struct configuration {
    object_list resources, queues, server, sched;
};

static const char *const print_headings[] = {
    [KIND_SERVER] = "Set server attributes.",
    [KIND_SCHED] = "Set scheduler attributes.",
    [KIND_QUEUE] = "Create queues and set their attributes.",
    [KIND_NODE] = "Create nodes and set their properties.",
    [KIND_RESOURCE] = NULL,
    [KIND_HOOK] = NULL,
};

static void list_value(struct buf *out, const struct setting *setting, const char *value)
{
    buf_printf(out, "    %s = ", setting->name);
    text_add_printable(out, value);
    buf_add_char(out, '\n');
}

void layout_list(struct buf *out, enum object_kind kind, const object_list *objects)
{
    vec_each(object, objects) {
        buf_printf(out, "%s %s\n", object_type_of(kind)->title, object->name);
        vec_each(setting, &object->settings) {
            AUTO_FREE char *joined = strings_join(&setting->values, ",");
            if (!is_limit(kind, setting->name) && !text_equal(setting->name, DYN_RES))
                list_value(out, setting, joined);
            else
                vec_each(entry, &setting->values)
                    list_value(out, setting, *entry);
        }
        buf_add_char(out, '\n');
    }
}

void layout_heading(struct buf *out, const char *text)
{
    buf_printf(out, "#\n# %s\n#\n", text);
}

static void print_setting(struct buf *out, enum object_kind kind, const struct object *object,
                          const struct setting *setting)
{
    vec_each(value, &setting->values) {
        buf_printf(out, "set %s ", object_kind_name(kind));
        if (!object_type_of(kind)->single)
            buf_printf(out, "%s ", object->name);
        buf_printf(out, "%s %s ", setting->name, value == setting->values.items ? "=" : "+=");
        quoting_write(out, *value);
        buf_add_char(out, '\n');
    }
}

/* `inline_setting` may be NULL. */
static void print_create(struct buf *out, enum object_kind kind, const struct object *object,
                         const struct setting *inline_setting)
{
    const char *kind_name = object_kind_name(kind);
    AUTO_FREE char *heading = xasprintf("Create and define %s %s", kind_name, object->name);
    layout_heading(out, heading);
    buf_printf(out, "create %s %s", kind_name, object->name);
    if (inline_setting) {
        AUTO_FREE char *value = strings_join(&inline_setting->values, ",");
        buf_printf(out, " %s=", inline_setting->name);
        quoting_write(out, value);
    }
    buf_add_char(out, '\n');
}

void layout_print(struct buf *out, enum object_kind kind, const object_list *objects)
{
    /* A destination has to exist before it is named, and a routing queue needs one before it is
     * enabled. So what is listed from route_destinations on waits until all queues are there. */
    AUTO_BUF struct buf routes = {0};
    if (objects->count && print_headings[kind])
        layout_heading(out, print_headings[kind]);
    vec_each(object, objects) {
        const struct setting *host = object_setting(object, "Mom");
        const struct setting *destinations = object_setting(object, "route_destinations");
        if (!object_type_of(kind)->single)
            print_create(out, kind, object, host);
        vec_each(setting, &object->settings) {
            bool waits = objects->count > 1 && destinations && setting >= destinations;
            if (setting != host)
                print_setting(waits ? &routes : out, kind, object, setting);
        }
    }
    if (routes.size) {
        layout_heading(out, "Give routing queues their destinations.");
        buf_add(out, routes.data, routes.size);
    }
}

/* What is set in a fresh cluster, and can be unset. */
static const char *const fresh_server[] = {"default_queue", "resources_default.ncpus",
                                           "default_chunk.ncpus", NULL};
static const char *const fresh_queue[] = {"enabled", "started", "queue_type", NULL};

static void unset_missing(struct buf *out, const char *subject, const struct object *object,
                          const char *const *names)
{
    for (; *names; names++)
        if (!object_setting(object, *names))
            buf_printf(out, "unset %s %s\n", subject, *names);
}

static void print_removals(struct buf *out, const struct configuration *configuration)
{
    AUTO_BUF struct buf removals = {0};
    const struct object *first_queue = NULL;
    vec_each(server, &configuration->server)
        unset_missing(&removals, "server", server, fresh_server);
    vec_each(queue, &configuration->queues)
        if (strcmp(queue->name, FIRST_QUEUE) == 0)
            first_queue = queue;
    if (first_queue)
        unset_missing(&removals, "queue " FIRST_QUEUE, first_queue, fresh_queue);
    else
        buf_add_text(&removals, "delete queue " FIRST_QUEUE "\n");
    if (removals.size) {
        layout_heading(out, "Remove what a fresh cluster has and this one has not.");
        buf_add(out, removals.data, removals.size);
    }
}

static void configuration_free(struct configuration *configuration)
{
    objects_free(&configuration->resources);
    objects_free(&configuration->queues);
    objects_free(&configuration->server);
    objects_free(&configuration->sched);
}

bool layout_configuration(struct client *client, struct buf *out, struct error *err)
{
    __attribute__((cleanup(configuration_free))) struct configuration all = {0};
    if (!config_list(client, KIND_RESOURCE, "", SETTABLE_ATTRIBUTES, &all.resources, err) ||
        !config_list(client, KIND_QUEUE, "", SETTABLE_ATTRIBUTES, &all.queues, err) ||
        !config_list(client, KIND_SERVER, "", SETTABLE_ATTRIBUTES, &all.server, err) ||
        !config_list(client, KIND_SCHED, "", SETTABLE_ATTRIBUTES, &all.sched, err))
        return false;
    if (all.resources.count)
        layout_heading(out, "Create resources and set their properties.");
    layout_print(out, KIND_RESOURCE, &all.resources);
    layout_print(out, KIND_QUEUE, &all.queues);
    layout_print(out, KIND_SERVER, &all.server);
    if (all.sched.count && all.sched.items->settings.count)
        layout_print(out, KIND_SCHED, &all.sched);
    print_removals(out, &all);
    return true;
}
