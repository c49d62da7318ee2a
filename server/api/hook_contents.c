/* qmgr's import and export: a hook's script and its config file. */
#include "common/base/log.h"
#include "server/api/handlers.h"
#include "server/hooks/catalog.h"
#include "server/hooks/consult.h"
#include "server/model/config.h"

enum {
    /* They all go to a worker in one frame. */
    MAX_CONTENTS = 16 << 20
};

/* Gives the name of the part that the request is about, or NULL. */
static const char *find_part(struct request *request, struct object **hook, struct error *err)
{
    struct hook_file file = READ(hook_file, request->body);
    if (!hooks_authorize(request, err))
        return NULL;
    *hook = object_find(request->server, KIND_HOOK, file.name);
    if (!*hook)
        error_set(err, E_HOOK, "", "%.80s does not exist!", file.name);
    else if (text_equal(file.content_type, "application/x-python"))
        return HOOK_SCRIPT;
    else if (text_equal(file.content_type, "application/x-config"))
        return HOOK_CONFIG;
    else
        error_set(err, E_HOOK, "",
                  "<content-type> must be application/x-python or application/x-config");
    return NULL;
}

static size_t size_of(const struct object *hook, const char *part)
{
    const char *text = props_get(&hook->attributes, part);
    return text ? strlen(text) : 0;
}

static bool check_content(const struct server *server, size_t replaced, struct bytes content,
                          struct error *err)
{
    size_t total = content.size;
    each_object(hook, server, KIND_HOOK)
        total += size_of(hook, HOOK_SCRIPT) + size_of(hook, HOOK_CONFIG);
    if (total - replaced > MAX_CONTENTS)
        return fail_plain(err, E_HOOK, "all hooks together may have %d MiB", MAX_CONTENTS >> 20);
    return !content.size || !memchr(content.data, '\0', content.size) ||
           fail_plain(err, E_HOOK, "the file holds a NUL byte; save it as UTF-8 text");
}

static bool check_syntax(struct request *request, const char *hook, const char *part,
                         const char *text, struct error *err)
{
    struct consultation asking = consult(request, "compile", NULL, err);
    if (asking.task) {
        put_str(&asking.task->frame, part, text);
        consult_send(request, asking.task);
    }
    if (asking.verdict || request->waiting)
        return asking.verdict != NULL;
    AUTO_FREE char *why = xstrdup(err->text);
    return fail_plain(err, E_HOOK, "Failed to %s, hook '%s' contents not overwritten: %s",
                      text_equal(part, HOOK_SCRIPT) ? "compile script"
                                                    : "read the config file as JSON",
                      hook, why);
}

bool handle_hook_import(struct request *request, struct error *err)
{
    struct server *server = request->server;
    struct object *hook = NULL;
    struct import_request asked = READ(import_request, request->body);
    struct bytes content = asked.content;
    const char *part = find_part(request, &hook, err);
    if (!part || !check_content(server, size_of(hook, part), content, err))
        return false;
    AUTO_FREE char *text = content.size ? xmemdup(content.data, content.size) : NULL;
    bool has_syntax = text_equal(part, HOOK_SCRIPT) || asked.json;
    if (text && has_syntax && !check_syntax(request, hook->name, part, text, err))
        return false;
    props attributes = props_copy(&hook->attributes);
    props_set(&attributes, part, text);
    object_changed(server, object_put(server, KIND_HOOK, hook->name, &attributes));
    log_line("import the %s of hook %s, by %s", part, hook->name, request->user->user);
    return true;
}

bool handle_hook_export(struct request *request, struct error *err)
{
    struct object *hook = NULL;
    const char *part = find_part(request, &hook, err);
    if (part)
        PUT_FIELDS(&request->reply, export_reply, {props_get(&hook->attributes, part)});
    return part != NULL;
}
