#include "cmds/admin/config.h"

#include <inttypes.h>
#include <strings.h>

#include "cmds/admin/foreign.h"

enum {
    FULL_BATCH = 256 << 10 /* bytes, after which a request takes no more steps */
};

static char *scalar_text(const wire_value *value)
{
    int64_t seconds = 0;
    if (as_str(value))
        return xstrdup(as_str(value));
    if (as_time(value, &seconds))
        return xasprintf("%" PRId64, seconds);
    if (value->type != MSGPACK_OBJECT_FLOAT64)
        return xasprintf("%" PRId64, as_int(value, 0));
    AUTO_FREE char *digits = xasprintf("%f", as_float(value, 0));
    char *canonical = value_canonical(TYPE_FLOAT, digits);
    return canonical ? canonical : xstrdup(digits);
}

/* Takes `name`. */
static void add_setting(struct object *object, char *name, const wire_value *value)
{
    struct setting setting = {.name = name};
    if (value->type != MSGPACK_OBJECT_ARRAY)
        vec_push(&setting.values, scalar_text(value));
    wire_each(item, as_list(value))
        vec_push(&setting.values, scalar_text(item));
    vec_push(&object->settings, setting);
}

static struct object read_object(struct listed_object listed)
{
    struct object object = {.name = xstrdup(listed.name)};
    wire_each(pair, as_map(listed.attributes)) {
        if (pair->val.type != MSGPACK_OBJECT_MAP)
            add_setting(&object, xstrdup(wire_key(pair)), &pair->val);
        wire_each(inner, as_map(&pair->val))
            add_setting(&object, xasprintf("%s.%s", wire_key(pair), wire_key(inner)), &inner->val);
    }
    return object;
}

struct listing {
    object_list *objects;
    struct error *err;
    bool failed;
};

static void add_object(void *context, const wire_value *listed)
{
    struct listing *listing = context;
    listing->failed = listing->failed || get_error(listed, listing->err);
    if (!listing->failed)
        vec_push(listing->objects, read_object(READ(listed_object, listed)));
}

bool config_list(struct client *client, enum object_kind kind, const char *name, enum detail detail,
                 object_list *objects, struct error *err)
{
    strings names = {.items = (char *[]){(char *)name}, .count = *name ? 1 : 0};
    struct config_list_request asked = {.kind = object_kind_name(kind),
                                        .settable = detail == SETTABLE_ATTRIBUTES,
                                        .as_set = detail == ALL_AS_SET};
    struct listing listing = {.objects = objects, .err = err};
    if (config_list_run(client, asked, &names, add_object, &listing, err))
        return !listing.failed;
    if (!client->refused)
        cli_give_up(client, err);
    return false;
}

/* For an attribute that only OpenPBS has, says what to do instead. */
static void explain_refusal(enum object_kind kind, const change_list *changes, struct error *err)
{
    vec_each(change, changes) {
        if (err->code == E_UNDEFINED_ATTRIBUTE && !attribute_find(kind, change->name)) {
            foreign_refusal(kind, change->name, err);
            return;
        }
    }
}

bool config_change(struct client *client, enum verb verb, enum object_kind kind, const char *name,
                   const change_list *changes, struct error *err)
{
    begin_config_change(client, verb_name(verb), object_kind_name(kind), name, changes);
    if (cli_carry_out(client, err))
        return true;
    explain_refusal(kind, changes, err);
    return false;
}

error_list config_take_steps(struct client *client, const step_list *steps, bool stop_at_refusal)
{
    struct writer *out =
        BEGIN_CHANGE(client, config_batch_request, {.stop_at_refusal = stop_at_refusal});
    size_t sent = 0;
    put_list(out, KEY(config_batch_request, steps));
    for (; sent < steps->count && sent < MOST_STEPS_AT_ONCE && out->buf.size < FULL_BATCH; sent++) {
        const struct config_step *step = &steps->items[sent];
        BEGIN_PART(out, NULL, config_change_request,
                   {verb_name(step->verb), object_kind_name(step->kind), .name = step->name});
        put_attribute_changes(out, &step->changes);
        put_end(out);
    }
    put_end(out);
    struct error err = {E_PROTOCOL, "The server took no step"};
    AUTO_MESSAGE struct message *reply = cli_call(client, SCHEMA(config_batch_reply), &err);
    wire_list taken = as_list(reply ? READ(config_batch_reply, reply->body).outcomes : NULL);
    error_list outcomes = {0};
    for (size_t i = 0; i < taken.size && i < sent; i++) {
        vec_push(&outcomes, (struct error){0});
        if (get_error(&taken.ptr[i], &outcomes.items[i]))
            explain_refusal(steps->items[i].kind, &steps->items[i].changes, &outcomes.items[i]);
    }
    if (outcomes.count == 0)
        vec_push(&outcomes, err);
    return outcomes;
}

static void setting_free(struct setting *setting)
{
    free(setting->name);
    strings_free(&setting->values);
}

static bool is_wanted(const char *name, const change_list *wanted)
{
    vec_each(change, wanted) {
        size_t size = strlen(change->name);
        if (strncasecmp(name, change->name, size) == 0 && (!name[size] || name[size] == '.'))
            return true;
    }
    return false;
}

void object_keep(struct object *object, const change_list *wanted)
{
    size_t kept = 0;
    vec_each(setting, &object->settings) {
        if (is_wanted(setting->name, wanted))
            object->settings.items[kept++] = *setting;
        else
            setting_free(setting);
    }
    object->settings.count = kept;
}

void node_keep_settable(struct object *node)
{
    change_list settable = {0};
    struct attribute_table table = attributes_of(KIND_NODE);
    vec_each(attribute, &table)
        if (attribute->set_by != ROLE_NOBODY)
            vec_push(&settable, (struct change){.name = (char *)attribute->name});
    object_keep(node, &settable);
    vec_free(&settable);
}

const struct setting *object_setting(const struct object *object, const char *name)
{
    vec_each(setting, &object->settings)
        if (strcmp(setting->name, name) == 0)
            return setting;
    return NULL;
}

void objects_free(object_list *objects)
{
    vec_each(object, objects) {
        vec_each(setting, &object->settings)
            setting_free(setting);
        vec_free(&object->settings);
        free(object->name);
    }
    vec_free(objects);
}
