#include "cmds/admin/layout.h"

#include "cmds/admin/quoting.h"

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
            if (!is_limit(kind, setting->name))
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
