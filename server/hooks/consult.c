#include "server/hooks/consult.h"

#include <inttypes.h>

#include "server/job_input.h"
#include "server/question.h"
#include "server/resource_list.h"
#include "server/state.h"
#include "server/view.h"

#define BY_HOOK " (set by a hook)"

enum {
    /* As many as could join one set at once. Beyond that, a hook itself keeps changing the job. */
    MAX_ATTEMPTS = MAX_MEMBERS,
    MAX_ADDED_VARIABLES = 4 << 20,
};

/* How many hooks wait for this request. Only the account that runs hooks is believed. */
static int64_t depth_of(const struct request *request)
{
    const struct server *server = request->server;
    int64_t least = server->personal ? 0 : 1, told = get_int(request->body, "hook_depth", 0);
    return request->user->uid != server->uid ? 0 : told > least ? told : least;
}

bool task_is_asked(struct server *server, const struct task *task)
{
    vec_each(question, &server->requests.questions)
        if (question->number == task->ask)
            return true;
    return false;
}

static void pass_on(struct server *server, UNUSED const struct task *task, struct message *answer)
{
    question_answered(server, &server->hooks.desk, answer);
}

static bool may_ask(const struct request *request, const char *subject, struct error *err)
{
    size_t attempts = 0;
    vec_each(question, &request->server->requests.questions)
        attempts += question->request == request && text_starts_with(question->topic, subject);
    if (depth_of(request) > MAX_HOOK_DEPTH)
        return fail_plain(err, E_HOOK,
                          "request rejected as hooks keep running commands for each other");
    return attempts < MAX_ATTEMPTS ||
           fail_plain(err, E_HOOK,
                      "request rejected as the job keeps changing while hooks look at it");
}

struct consultation consult(struct request *request, const char *event, const struct job *job,
                            struct error *err)
{
    struct server *server = request->server;
    struct consultation result = {0};
    const wire_value *answer = NULL;
    AUTO_FREE char *subject = xasprintf("%s %" PRId64 " ", event, job ? job->id : 0);
    AUTO_FREE char *topic = xasprintf("%s%" PRId64, subject, job ? job->revision : 0);
    enum inquiry inquiry = question_look_up(request, topic, &answer, err);
    if (inquiry == INQUIRY_ANSWERED)
        result.verdict = answer;
    if (inquiry == INQUIRY_NEW && may_ask(request, subject, err)) {
        result.task =
            task_create(server, question_expect(request, topic, &server->hooks.desk), event);
        result.task->is_wanted = task_is_asked;
        result.task->done = pass_on;
        put_requestor(request, &result.task->frame);
    } else if (request->waiting) {
        error_set(err, E_HOOK, "", "%s", error_phrase(E_HOOK));
    }
    return result;
}

void consult_send(struct request *request, struct task *task)
{
    task_submit(request->server, task, TASK_REQUEST + depth_of(request), request->user->uid);
}

void put_requestor(const struct request *request, struct writer *out)
{
    put_str(out, "requestor", request->user->user);
    put_str(out, "requestor_host", request->user->host);
    put_int(out, "depth", depth_of(request));
}

void put_hook_job(struct server *server, enum role role, const struct job *job,
                  const struct run *run, bool with_members, struct writer *out)
{
    struct request reader = {.server = server, .user = &job->owner, .role = role};
    struct view view = {.request = &reader, .job = job, .index = run ? run->index : INDEX_NONE};
    struct selection selection = selection_in_memory();
    AUTO_FREE char *id = job_id(server, job, view.index);
    view.run = run || job->array ? run : job->runs;
    put_map(out, "job");
    put_str(out, "id", id);
    view_put(&view, &selection, out);
    if (with_members)
        view_put_members(&view, out);
    put_end(out);
}

static bool blame_hook(struct error *err)
{
    error_append(err, BY_HOOK);
    return false;
}

bool take_attributes(struct server *server, const struct identity *owner, const struct job *job,
                     const wire_value *verdict, props *input, struct error *err)
{
    struct request manager = {
        .server = server, .user = owner, .role = ROLE_MANAGER, .body = verdict};
    wire_each(name, get_list(verdict, "unset"))
        if (as_str(name))
            props_set(input, as_str(name), NULL);
    return job_input_read(&manager, job, input, err) || blame_hook(err);
}

bool take_resources(struct server *server, const wire_value *verdict, props *changes,
                    struct error *err)
{
    if (!asked_update(server, ROLE_MANAGER, get(verdict, "resources"), changes, err))
        return blame_hook(err);
    wire_each(pair, get_map(verdict, "resources"))
        if (!props_get(changes, wire_key(pair)))
            props_set(changes, wire_key(pair), "");
    return true;
}

bool draft_revise(struct draft *draft, const props *changes, const wire_value *verdict,
                  struct error *err)
{
    size_t size = 0;
    props_apply(&draft->asked, changes);
    wire_each(pair, get_map(verdict, "variables")) {
        size += strlen(wire_key(pair)) + (as_str(&pair->val) ? strlen(as_str(&pair->val)) : 0);
        if (!*wire_key(pair) || strchr(wire_key(pair), '=') || size > MAX_ADDED_VARIABLES)
            return fail_with(err, E_BAD_VALUE,
                             " Variable_List: '%.80s' is not a name, or too large" BY_HOOK,
                             wire_key(pair));
        draft->variables = get(verdict, "variables");
    }
    return true;
}

const char *first_placement_resource(const struct server *server, const props *changes)
{
    vec_each(prop, changes) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (describes_chunks(server, prop->name) || text_equal(prop->name, "place") ||
            text_equal(prop->name, "nfilter") || resource->flags & RESOURCE_POOLED)
            return prop->name;
    }
    return NULL;
}

struct program *program_with_variables(struct server *server, struct program *base,
                                       const wire_value *changes)
{
    AUTO_BUF struct buf text = {0};
    struct bytes old;
    if (!changes)
        return program_hold(base);
    content_get(server, &base->variables, &old);
    for (const char *entry = old.data; entry < old.data + old.size; entry += strlen(entry) + 1) {
        AUTO_FREE char *name = xmemdup(entry, strcspn(entry, "="));
        bool changed = false;
        wire_each(pair, as_map(changes))
            changed = changed || text_equal(wire_key(pair), name);
        if (!changed)
            buf_add(&text, entry, strlen(entry) + 1);
    }
    wire_each(pair, as_map(changes))
        if (as_str(&pair->val))
            buf_printf(&text, "%s=%s%c", wire_key(pair), as_str(&pair->val), '\0');
    struct program *program = NEW(struct program);
    *program = *base;
    program->holders = 1;
    program->variables = content_store(server, (struct bytes){buf_text(&text), text.size});
    return program;
}

void member_take_variables(struct server *server, struct member *member, const struct draft *draft)
{
    struct program *program = program_with_variables(server, member->program, draft->variables);
    program_release(member->program);
    member->program = program;
}
