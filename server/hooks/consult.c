#include "server/hooks/consult.h"

#include <inttypes.h>

#include "server/question.h"
#include "server/state.h"
#include "server/view.h"

enum {
    /* As many as could join one set at once. Beyond that, a hook itself keeps changing the job. */
    MAX_ATTEMPTS = MAX_MEMBERS,
};

/* How many hooks wait for this request. Only the account that runs hooks is believed. */
static int64_t depth_of(const struct request *request)
{
    const struct server *server = request->server;
    int64_t least = server->personal ? 0 : 1, told = get_int(request->body, "hook_depth", 0);
    return request->user->uid != server->uid ? 0 : told > least ? told : least;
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
