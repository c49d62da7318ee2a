#include "server/hooks/catalog.h"

#include <ctype.h>

#include "common/proto/hooks.h"
#include "server/request/access.h"

#define NO_EVENT "\"\""
#define DEFAULT_FREQ "120"

enum {
    MAX_NAME = 63,
    MAX_ORDER = 1000,
    MAX_SECONDS = 366 * 24 * 60 * 60,
    MAY_TAKE_OFFLINE = HOOK_EXECJOB_BEGIN | HOOK_EXECJOB_PROLOGUE | HOOK_EXECHOST_STARTUP,
};

/* In the order of their bits. */
static const char *const event_names[] = {
    "queuejob",         "postqueuejob", "modifyjob",        "movejob",           "runjob",
    "jobobit",          "periodic",     "execjob_begin",    "execjob_prologue",  "execjob_launch",
    "execjob_epilogue", "execjob_end",  "exechost_startup", "exechost_periodic",
};

const char *hook_event_name(enum hook_event event)
{
    return event_names[__builtin_ctz(event)];
}

static unsigned event_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(event_names); i++)
        if (text_equal(name, event_names[i]))
            return 1U << i;
    return 0;
}

static unsigned events_in(const props *attributes)
{
    AUTO_STRINGS strings names = text_split(props_get(attributes, "event"), ',');
    unsigned events = 0;
    vec_each(name, &names)
        events |= event_named(*name);
    return events;
}

unsigned hook_events(const struct object *hook)
{
    bool runs = text_equal(object_value(hook, "enabled"), "true") &&
                props_get(&hook->attributes, HOOK_SCRIPT);
    return runs ? events_in(&hook->attributes) : 0;
}

static int64_t number_of(const struct object *hook, const char *name)
{
    return value_amount(TYPE_LONG, object_value(hook, name));
}

static void put_hook(const struct object *hook, struct writer *out)
{
    AUTO_STRINGS strings events = text_split(object_value(hook, "event"), ',');
    BEGIN_PART(out, NULL, hook_definition,
               {.name = hook->name,
                .alarm = number_of(hook, "alarm"),
                .freq = GIVEN(number_of(hook, "freq")),
                .debug = text_equal(object_value(hook, "debug"), "true"),
                .script = props_get(&hook->attributes, HOOK_SCRIPT),
                .config = props_get(&hook->attributes, HOOK_CONFIG)});
    put_strings(out, KEY(hook_definition, events), &events);
    put_end(out);
}

void put_hooks(const struct server *server, unsigned events, struct writer *out)
{
    VEC(const struct object *) chain = {0};
    each_object(hook, server, KIND_HOOK) {
        size_t at = chain.count;
        while (at && number_of(chain.items[at - 1], "order") > number_of(hook, "order"))
            at--;
        if (hook_events(hook) & events)
            vec_insert(&chain, at, hook);
    }
    BEGIN_MESSAGE(out, hooks_message, {server->name, .answers_queries = events == HOOKS_OF_SERVER});
    put_resources(out, KEY(hooks_message, definitions), &server->config.resources);
    put_list(out, KEY(hooks_message, hooks));
    vec_each(hook, &chain)
        put_hook(*hook, out);
    put_end(out);
    frame_end(out);
    vec_free(&chain);
}

bool hooks_authorize(const struct request *request, struct error *err)
{
    const struct server *server = request->server;
    const struct identity *user = request->user;
    if (identity_owns_cluster(server, user))
        return true;
    return fail_plain(err, E_HOOK,
                      "%s@%s is unauthorized to access hooks data from server %s: only root there "
                      "may",
                      user->user, user->host, server->host);
}

bool check_hook_name(const char *name, bool exists, struct error *err)
{
    size_t size = text_name_span(name, "_-.");
    if (exists)
        return fail_plain(err, E_HOOK, "hook name '%s' already registered, try another name", name);
    if (text_starts_with(name, "PBS"))
        return fail_plain(err, E_HOOK,
                          "hook_name '%.80s', cannot use PBS as a prefix it is reserved for pbs "
                          "hooks",
                          name);
    return (isalpha((unsigned char)*name) && size <= MAX_NAME && !name[size]) ||
           fail_plain(err, E_HOOK, "'%.80s' cannot be the name of a hook", name);
}

static bool refuse_event(const char *name, struct error *err)
{
    strings known = {.items = (char **)event_names, .count = COUNT_OF(event_names)};
    AUTO_FREE char *list = strings_join(&known, ",");
    return fail_plain(err, E_HOOK,
                      "invalid argument (%.80s) to event. Should be one or more of: %s or " NO_EVENT
                      " for no event. Quiver fires no other",
                      name, list);
}

static bool check_events(props *attributes, struct error *err)
{
    AUTO_STRINGS strings names = text_split(props_get(attributes, "event"), ',');
    AUTO_BUF struct buf kept = {0};
    vec_each(name, &names) {
        if (text_equal(*name, NO_EVENT))
            continue;
        if (!event_named(*name))
            return refuse_event(*name, err);
        buf_separate(&kept, ",");
        buf_add_text(&kept, *name);
    }
    props_set(attributes, "event", kept.size ? kept.data : NULL);
    if (events_in(attributes) & (HOOK_PERIODIC | HOOK_EXECHOST_PERIODIC) &&
        !props_get(attributes, "freq"))
        props_set(attributes, "freq", DEFAULT_FREQ);
    return true;
}

static bool is_within(const char *number, int64_t most)
{
    return !number ||
           (value_amount(TYPE_LONG, number) >= 1 && value_amount(TYPE_LONG, number) <= most);
}

static bool check_numbers(const props *attributes, struct error *err)
{
    static const char *const times[] = {"alarm", "freq"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        if (!is_within(props_get(attributes, times[i]), MAX_SECONDS))
            return fail_plain(
                err, E_HOOK, "set_hook_%s: %s value '%s' of a hook must be > 0, and at most a year",
                times[i], times[i], props_get(attributes, times[i]));
    return is_within(props_get(attributes, "order"), MAX_ORDER) ||
           fail_plain(
               err, E_HOOK,
               "order given (%s) is outside the acceptable range of [1, %d] for type 'site'.",
               props_get(attributes, "order"), MAX_ORDER);
}

/* PBS prints a hook's booleans in lower case. */
static bool check_flag(props *attributes, const char *name, struct error *err)
{
    const char *text = props_get(attributes, name);
    int64_t flag = 0;
    if (text && !value_parse(TYPE_BOOLEAN, text, &flag))
        return fail_plain(err, E_HOOK, "unexpected value '%.80s' for %s: it is true or false", text,
                          name);
    props_set(attributes, name, !text ? NULL : flag ? "true" : "false");
    return true;
}

static bool check_only_value(const props *attributes, const char *name, struct error *err)
{
    const char *text = props_get(attributes, name),
               *only = attribute_find(KIND_HOOK, name)->fallback;
    return !text || text_equal(text, only) ||
           fail_plain(err, E_HOOK, "invalid argument (%.80s) to %s: Quiver has only %s", text, name,
                      only);
}

static bool check_fail_action(props *attributes, struct error *err)
{
    AUTO_STRINGS strings actions = text_split(props_get(attributes, "fail_action"), ',');
    AUTO_BUF struct buf kept = {0};
    vec_each(action, &actions) {
        if (text_equal(*action, "none"))
            continue;
        if (!text_equal(*action, FAIL_OFFLINE) && !text_equal(*action, FAIL_RECOVER) &&
            !text_equal(*action, "scheduler_restart_cycle"))
            return fail_plain(err, E_HOOK,
                              "invalid argument (%.80s) to fail_action. Should be one or more of: "
                              "none," FAIL_OFFLINE "," FAIL_RECOVER ",scheduler_restart_cycle",
                              *action);
        if (!(events_in(attributes) & MAY_TAKE_OFFLINE))
            return fail_plain(err, E_HOOK,
                              "Can't set hook fail_action value to '%s': hook event must contain "
                              "at least one of execjob_begin, exechost_startup, execjob_prologue",
                              *action);
        buf_separate(&kept, ",");
        buf_add_text(&kept, *action);
    }
    props_set(attributes, "fail_action", kept.size ? kept.data : NULL);
    return true;
}

bool check_hook_attributes(props *attributes, struct error *err)
{
    return check_events(attributes, err) && check_numbers(attributes, err) &&
           check_flag(attributes, "enabled", err) && check_flag(attributes, "debug", err) &&
           check_only_value(attributes, "type", err) && check_only_value(attributes, "user", err) &&
           check_fail_action(attributes, err);
}
