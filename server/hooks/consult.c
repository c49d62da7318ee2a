#include "server/hooks/consult.h"

#include <inttypes.h>

#include "common/proto/protocol.h"
#include "common/proto/requests.h"
#include "server/hooks/state.h"
#include "server/request/pending_call.h"

enum {
    /* As many as could join one set at once. Beyond that, a hook itself keeps changing the job. */
    MAX_ATTEMPTS = MAX_MEMBERS,
};

/* How many hooks wait for this request. Only the account that runs hooks is believed. */
static int64_t depth_of(const struct request *request)
{
    const struct server *server = request->server;
    int64_t least = server->personal ? 0 : 1, told = READ(request_header, request->body).hook_depth;
    return request->user->uid != server->uid ? 0 : told > least ? told : least;
}

static void pass_on(struct server *server, UNUSED const struct task *task, struct message *answer)
{
    call_answered(server, &server->hooks->any_worker, answer);
}

static bool may_ask(const struct request *request, const char *subject, struct error *err)
{
    size_t attempts = 0;
    vec_each(call, &request->server->requests->calls)
        attempts += call->request == request && text_starts_with(call->topic, subject);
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
    enum call_state state = call_look_up(request, topic, &answer, err);
    if (state == CALL_ANSWERED)
        result.verdict = answer;
    if (state == CALL_NEW && may_ask(request, subject, err)) {
        struct event_message message = event_of_request(request, event);
        message.ask = call_expect(request, topic, &server->hooks->any_worker);
        result.task = task_create(server, message);
        result.task->done = pass_on;
    } else if (request->waiting) {
        error_set(err, E_HOOK, "", "%s", error_phrase(E_HOOK));
    }
    return result;
}

void consult_send(struct request *request, struct task *task)
{
    task_submit(request->server, task, TASK_REQUEST + depth_of(request), request->user->uid);
}

struct event_message event_of_request(const struct request *request, const char *event)
{
    return (struct event_message){.event = event,
                                  .requestor = request->user->user,
                                  .requestor_host = request->user->host,
                                  .depth = depth_of(request)};
}
