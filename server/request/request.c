#include "server/request/request.h"

#include <utlist.h>

#include "server/store/contents.h"

bool peer_consults(const struct peer *peer)
{
    return peer->request && peer->request->consults;
}

size_t peer_take_load(struct peer *peer)
{
    size_t load = peer->load;
    peer->load = 0;
    return load;
}

void request_warn(struct request *request, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    if (!strings_contain(&request->warnings, buf_text(&text)))
        vec_push(&request->warnings, buf_take(&text));
}

void request_wake(struct request *request)
{
    if (!request->prev_awake && !request->outstanding)
        DL_APPEND2(request->server->requests->awake, request, prev_awake, next_awake);
}

void request_progress(struct request *request)
{
    request->outstanding--;
    request_wake(request);
}

bool request_content(struct request *request, const struct content_ref *ref, struct bytes *body)
{
    if (content_get(request->server, ref, body))
        return true;
    request->waiting = request->wants_contents = request->consults = true;
    return false;
}

void requests_contents_arrived(struct server *server)
{
    for (struct request *request = server->requests->parked; request; request = request->next)
        if (request->wants_contents)
            request_wake(request);
}

void request_await_job(struct request *request, struct job *job)
{
    request->waiting = job->request.awaited = true;
    request->awaited_job = job->id;
}

void requests_on_event(struct server *server, const struct event *event)
{
    const struct job *job = event->job;
    if ((event->kind != EVENT_RUN_ORDERED && event->kind != EVENT_JOB_FINISHED) ||
        !job->request.awaited)
        return;
    for (struct request *request = server->requests->parked; request; request = request->next)
        if (request->awaited_job == job->id)
            request_wake(request);
}

char *requests_actor(const struct server *server)
{
    const struct identity *user = server->requests->acting;
    return user ? identity_format(user) : xasprintf("Server@%s", server->host);
}
