/* qmgr's create, set, unset and delete. The changes are made to a copy of the object's attributes,
 * which takes their place only if all of them pass. */
#include <strings.h>

#include "common/pbs/dyn_res.h"
#include "common/pbs/limit.h"
#include "server/admit/canonical.h"
#include "server/agents/orders.h"
#include "server/api/config_effect.h"
#include "server/api/dyn_res_change.h"
#include "server/api/handlers.h"
#include "server/api/policy_rules.h"
#include "server/hooks/catalog.h"
#include "server/model/config.h"
#include "server/model/vnode.h"
#include "server/report/audit.h"
#include "server/request/access.h"
#include "server/request/pending_call.h"

enum {
    /* Others wait for a batch. A change to a node counts as 1, and any other may concern them all.
     */
    BATCH_WORK = 200,
    OTHER_OBJECT_WORK = 20,
};

/* One attribute, or one resource of a group. */
struct setting {
    const struct attribute *attribute;
    const struct resource *resource;
    char *key;
    enum value_type type;
};

static bool find_setting(const struct change *change, const char *name, bool unsetting,
                         struct setting *setting, struct error *err)
{
    const struct attribute *attribute = setting->attribute = attribute_find(change->kind, name);
    const char *dot = strchr(name, '.');
    if (!attribute)
        return fail_with(err, E_UNDEFINED_ATTRIBUTE, "%.80s", name);
    if (attribute->set_by == ROLE_NOBODY)
        return fail_with(err, E_READ_ONLY, " %s (the server keeps it itself)", attribute->name);
    if (!require_role(change->request->role, attribute->set_by, "set this attribute", err))
        return false;
    setting->type = attribute->type;
    if (!dot) {
        setting->key = xstrdup(attribute->name);
        return !(attribute->flags & ATTR_RESOURCES) || unsetting ||
               fail_with(err, E_BAD_VALUE, ": write %s.RESOURCE", attribute->name);
    }
    setting->resource = resource_find(&change->request->server->config.resources, dot + 1);
    if (!setting->resource)
        return fail_with(err, E_UNKNOWN_RESOURCE, " %.120s; `create resource` defines one", name);
    setting->type = setting->resource->type;
    setting->key = xasprintf("%s.%s", attribute->name, setting->resource->name);
    return true;
}

static void unset(props *attributes, const char *key)
{
    for (size_t i = attributes->count; i-- > 0;)
        if (text_equal(attributes->items[i].name, key) || prop_name_in(&attributes->items[i], key))
            props_set(attributes, attributes->items[i].name, NULL);
}

/* The text that `+=` or `-=` comes to, or NULL. */
static char *edit(enum value_type type, const char *old, const char *given, bool adding)
{
    int64_t step = 0, result = 0;
    if (type == TYPE_STRING_ARRAY)
        return list_edit(old, given, adding);
    if (!value_type_is_numeric(type) || !value_parse(type, given, &step) ||
        __builtin_add_overflow(value_amount(type, old), adding ? step : -step, &result) ||
        (result < 0 && type != TYPE_LONG && type != TYPE_FLOAT))
        return NULL;
    return value_format(type, result);
}

static char *parse_value(const struct server *server, const struct setting *setting,
                         const char *text, struct error *err)
{
    int64_t amount = 0;
    if (!setting->resource)
        return attribute_parse(setting->attribute, text, err);
    if (!resource_parse_value(setting->resource, setting->attribute->name, text, &amount, err))
        return NULL;
    return canonical_resource(&server->config.resources, setting->resource, text);
}

static bool set_limits(struct change *change, const struct setting *setting,
                       const struct attribute_change *item, struct error *err)
{
    AUTO_FREE char *value =
        limit_list_edit(setting->key, setting->resource ? setting->type : TYPE_LONG,
                        props_get(&change->attributes, setting->key), item->how, item->value, err);
    if (value)
        props_set(&change->attributes, setting->key, *value ? value : NULL);
    return value != NULL;
}

/* Most hooks that take a node offline leave it to an admin to bring it back. */
static void set_free(struct change *change)
{
    props *attributes = &change->attributes;
    if (!props_get(attributes, "state") && hooks_keep_offline(attributes)) {
        props_set(attributes, HOOK_OFFLINE, NULL);
        props_set(attributes, HOOK_COMMENT, NULL);
        props_set(attributes, FAILED_HOOKS, NULL);
    }
    props_set(attributes, "state", NULL);
    change->frees_node = true;
}

/* An admin's `state`, with `=`, `+=` or `-=`. */
static bool node_change_state(struct change *change, const char *how, const char *given,
                              struct error *err)
{
    /* These may stand beside offline, as pbsnodes shows it. */
    static const char *const shown[] = {"offline",  "down",          "state-unknown", "maintenance",
                                        "job-busy", "job-exclusive", "resv-exclusive"};
    AUTO_STRINGS strings states = text_split(given, ',');
    bool offline = false, known = true, removes = text_equal(how, "-=");
    vec_each(state, &states) {
        offline = offline || strcasecmp(*state, "offline") == 0;
        known = known && text_choice(*state, shown, COUNT_OF(shown)) >= 0;
    }
    bool frees = *how != '+' && !removes && (!*given || strcasecmp(given, "free") == 0);
    if (!frees && !(offline && known))
        return fail_with(err, E_BAD_NODE_STATE, ": it can be set to offline or free");
    if (frees || removes)
        set_free(change);
    else
        props_set(&change->attributes, "state", "offline");
    return true;
}

static bool set(struct change *change, const struct setting *setting,
                const struct attribute_change *item, struct error *err)
{
    const char *how = item->how, *given = item->value;
    if (change->kind == KIND_NODE && text_equal(setting->key, "state"))
        return node_change_state(change, how, given, err);
    if (text_equal(setting->key, DYN_RES))
        return dyn_res_change(change, how, given, err);
    bool edits = text_equal(how, "+=") || text_equal(how, "-=");
    const char *old = props_get(&change->attributes, setting->key);
    if (!old)
        old = inherited_value(change, setting->key);
    AUTO_FREE char *edited = edits ? edit(setting->type, old, given, *how == '+') : xstrdup(given);
    if (!edited)
        return fail_with(err, E_BAD_VALUE, " %s: cannot apply %s '%.80s'", setting->key, how,
                         given);
    if (!*edited && (setting->type == TYPE_STRING || setting->type == TYPE_STRING_ARRAY)) {
        unset(&change->attributes, setting->key);
        return true;
    }
    AUTO_FREE char *value = parse_value(change->request->server, setting, edited, err);
    if (value)
        props_set(&change->attributes, setting->key, value);
    return value != NULL;
}

/* Whatever is in a list may be taken out of it. */
static bool takes_effect(const struct change *change, const struct setting *setting,
                         const struct attribute_change *item, struct error *err)
{
    bool removes = text_equal(item->how, "-=") && setting->attribute->type == TYPE_STRING_ARRAY;
    return removes || check_effect(change->request->server, setting->attribute, setting->resource,
                                   item->value, err);
}

/* An admin's `unset` of `state` or of `comment`, before it is made. */
static void node_prepare_unset(struct change *change, const char *name)
{
    if (text_equal(name, "state"))
        set_free(change);
    else if (text_equal(name, "comment") && !props_get(&change->attributes, name))
        props_set(&change->attributes, HOOK_COMMENT, NULL);
}

static bool make_changes(struct change *change, wire_list changes, bool unsetting,
                         struct error *err)
{
    wire_each(listed, changes) {
        struct attribute_change item = {.how = "", .value = ""};
        schema_read(SCHEMA(attribute_change), listed, &item);
        struct setting setting = {0};
        bool made = find_setting(change, item.name, unsetting, &setting, err) &&
                    (unsetting || takes_effect(change, &setting, &item, err));
        if (made && unsetting && change->kind == KIND_NODE)
            node_prepare_unset(change, setting.key);
        if (made && unsetting)
            unset(&change->attributes, setting.key);
        else if (made && setting.attribute->flags & ATTR_LIMITS)
            made = set_limits(change, &setting, &item, err);
        else if (made)
            made = set(change, &setting, &item, err);
        free(setting.key);
        if (!made)
            return false;
    }
    return true;
}

static bool find_object(struct change *change, const char *verb, struct error *err)
{
    struct server *server = change->request->server;
    bool single = change->kind == KIND_SERVER || change->kind == KIND_SCHED;
    bool creating = text_equal(verb, "create"), deleting = text_equal(verb, "delete");
    if (single)
        change->name = SINGLE_NAME;
    if ((creating || deleting) &&
        !require_role(change->request->role, ROLE_MANAGER, "create or delete objects", err))
        return false;
    if ((creating || deleting) && single)
        return fail_with(err, E_INVALID_REQUEST, ": a cluster has one server and one scheduler");
    if (!creating && !deleting && !text_equal(verb, "set") && !text_equal(verb, "unset"))
        return fail_with(err, E_PROTOCOL, ": no such verb");
    change->object = object_find(server, change->kind, change->name);
    return creating ? check_creation(change, err) : check_existence(change, err);
}

/* The scheduler's `scheduling` is the server's, under a second name. */
static void share_scheduling(struct change *change)
{
    struct server *server = change->request->server;
    struct object *settings = object_find(server, KIND_SERVER, SINGLE_NAME);
    props_set(&settings->attributes, "scheduling", props_get(&change->attributes, "scheduling"));
    props_set(&change->attributes, "scheduling", NULL);
    object_changed(server, settings);
}

/* Nodes are told beforehand which ends lead to another run. */
static void update_expected_retries(const struct change *change, const props *before)
{
    static const char *const settings[] = {"default_retry", "retry_limit", "resources_max.mem",
                                           "resources_max.walltime"};
    bool differs = false;
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        differs |= !text_equal(props_get(before, settings[i]),
                               props_get(&change->object->attributes, settings[i]));
    if (differs)
        order_update_queue(change->request->server,
                           change->kind == KIND_QUEUE ? change->object->name : NULL);
}

static bool update(struct change *change, const struct config_change_request *asked,
                   struct error *err)
{
    struct server *server = change->request->server;
    if (change->object)
        change->attributes = props_copy(&change->object->attributes);
    if (change->kind == KIND_SCHED)
        props_set(&change->attributes, "scheduling",
                  props_get(server_settings(server), "scheduling"));
    AUTO_PROPS props before = props_copy(&change->attributes);
    if (!make_changes(change, as_list(asked->changes), text_equal(asked->verb, "unset"), err) ||
        !check_attributes(change, err) || !check_policy(change, err) || change->request->waiting)
        return false;
    AUTO_FREE char *subject = xasprintf("%s %s", object_kind_name(change->kind), change->name);
    if (!change->object)
        audit(server, "create %s", subject);
    audit_changes(server, subject, &before, &change->attributes);
    if (change->kind == KIND_SCHED)
        share_scheduling(change);
    change->object = object_put(server, change->kind, change->name, &change->attributes);
    object_changed(server, change->object);
    follow_change(change);
    update_expected_retries(change, &before);
    return true;
}

static bool change_object(struct request *request, struct config_change_request asked,
                          struct error *err)
{
    struct change change = {.request = request, .name = asked.name ? asked.name : ""};
    bool deleting = text_equal(asked.verb, "delete");
    if (!object_kind_parse(asked.kind, &change.kind) || change.kind == KIND_JOB)
        return fail_with(err, E_PROTOCOL, ": no such kind of object");
    if (change.kind == KIND_HOOK && !hooks_authorize(request, err))
        return false;
    if (!require_role(request->role, ROLE_OPERATOR, "change the configuration", err))
        return false;
    bool done = find_object(&change, asked.verb, err) &&
                (deleting ? delete_object(&change, err) : update(&change, &asked, err));
    props_free(&change.attributes);
    if (done && deleting)
        audit(request->server, "delete %s %s", object_kind_name(change.kind), change.name);
    return done;
}

bool handle_config_change(struct request *request, struct error *err)
{
    return change_object(request, READ(config_change_request, request->body), err);
}

bool handle_config_batch(struct request *request, UNUSED struct error *err)
{
    struct config_batch_request asked = READ(config_batch_request, request->body);
    size_t work = 0;
    put_list(&request->reply, KEY(config_batch_reply, outcomes));
    wire_each(listed, as_list(asked.steps)) {
        struct config_change_request step = READ(config_change_request, listed);
        struct error refusal = {0};
        bool made = change_object(request, step, &refusal);
        if (request->waiting) {
            /* Only the first step may wait, since the handler then runs again from the top. */
            request->waiting = work == 0;
            break;
        }
        /* The checker's verdict was on this step alone. */
        calls_forget(request);
        put_map(&request->reply, NULL);
        if (!made)
            put_error(&request->reply, &refusal);
        put_end(&request->reply);
        work += text_equal(step.kind, object_kind_name(KIND_NODE)) ? 1 : OTHER_OBJECT_WORK;
        if (work >= BATCH_WORK ||
            (!made && (asked.stop_at_refusal || refusal.code == E_UNAUTHORIZED)))
            break;
    }
    put_end(&request->reply);
    return true;
}
