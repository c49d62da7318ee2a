#include "server/request/pending_call.h"

enum {
    MAX_CALLS = 1024, /* for one request */
    MAX_VETTED = 1024,
    PATIENCE_MS = 1500,
    BRIEF_PATIENCE_MS = 60,
    /* The rest wait, so that other users' get in between. */
    FILTERS_AT_ONCE = 16,
    FILTER_BYTES_AT_ONCE = 8 << 10,
};

enum call_state call_look_up(struct request *request, const char *topic, const wire_value **answer,
                             struct error *err)
{
    vec_each(call, &request->server->requests->calls) {
        if (call->request != request || strcmp(call->topic, topic) != 0)
            continue;
        if (call->peer) {
            request->waiting = true;
            return CALL_PENDING;
        }
        if (!call->answer) {
            error_set(err, E_SYSTEM, error_phrase(E_SYSTEM),
                      ": the daemon that had to answer has stopped; try again");
            return CALL_FAILED;
        }
        *answer = call->answer->body;
        return get_error(*answer, err) ? CALL_FAILED : CALL_ANSWERED;
    }
    return CALL_NEW;
}

int64_t call_expect(struct request *request, const char *topic, struct peer *peer)
{
    struct requests *requests = request->server->requests;
    int64_t number = ++requests->calls_made;
    vec_push(&requests->calls,
             (struct pending_call){number, request, peer, .topic = xstrdup(topic)});
    request->outstanding++;
    request->waiting = true;
    return number;
}

struct call call_make(struct request *request, const char *topic, struct peer *peer)
{
    peer->unanswered++;
    request->consults = request->consults || peer->kind != PEER_AGENT;
    return (struct call){call_expect(request, topic, peer)};
}

static struct pending_call *latest_call(const struct server *server)
{
    return &server->requests->calls.items[server->requests->calls.count - 1];
}

void call_keep_shape(struct server *server, struct shape *shape)
{
    vec_push(&latest_call(server)->shapes, shape_hold(shape));
}

static void give_up(struct pending_call *call)
{
    call->peer = NULL;
    request_progress(call->request);
}

bool scheduler_is_responsive(const struct server *server)
{
    return server->scheduler && !server->requests->scheduler_silent;
}

static void limit_wait(struct server *server, bool brief)
{
    struct pending_call *call = latest_call(server);
    call->brief = brief;
    call->due_ms = server->now_ms + (brief ? BRIEF_PATIENCE_MS : PATIENCE_MS);
    server->requests->answer_due_ms = sooner_ms(server->requests->answer_due_ms, call->due_ms);
}

void call_limit_wait(struct server *server)
{
    limit_wait(server, false);
}

void call_wait_briefly(struct server *server)
{
    limit_wait(server, true);
}

void calls_expire(struct server *server)
{
    struct requests *requests = server->requests;
    vec_each(call, &server->requests->calls) {
        if (!call->peer || !call->due_ms)
            continue;
        if (call->due_ms > server->now_ms) {
            requests->answer_due_ms = sooner_ms(requests->answer_due_ms, call->due_ms);
            continue;
        }
        requests->scheduler_silent |=
            !call->brief && requests->scheduler_heard_ms <= call->due_ms - PATIENCE_MS;
        give_up(call);
    }
}

void calls_release(struct server *server, const char *topic, int64_t number)
{
    vec_each(call, &server->requests->calls)
        if (call->peer && call->number <= number && text_equal(call->topic, topic))
            give_up(call);
}

struct writer *call_checker(struct request *request, const char *topic, struct call *call,
                            struct error *err)
{
    struct peer *checker = request->server->checker;
    if (!checker)
        error_set(err, E_SYSTEM, error_phrase(E_SYSTEM),
                  ": the expression checker is not running; try again");
    else if (++request->filters_asked > MAX_CALLS)
        error_set(err, E_BAD_VALUE, error_phrase(E_BAD_VALUE),
                  ": a job may have at most %d different filters", MAX_CALLS);
    else {
        *call = call_make(request, topic, checker);
        return peer_writer(request->server, checker);
    }
    return NULL;
}

bool call_check(struct request *request, const char *topic, struct check_call check,
                struct error *err)
{
    struct writer *out = call_checker(request, topic, &check.call, err);
    if (out)
        PUT_MESSAGE(out, check_call, check);
    return out != NULL;
}

bool filter_vet(struct request *request, const char *filter, struct error *err)
{
    props *vetted = &request->server->requests->vetted_filters;
    const wire_value *answer = NULL;
    if (props_get(vetted, filter))
        return true;
    AUTO_FREE char *topic =
        xasprintf("check %d %s", request->server->requests->resource_changes, filter);
    enum call_state state = call_look_up(request, topic, &answer, err);
    if (state == CALL_NEW)
        return request->outstanding >= FILTERS_AT_ONCE ||
               request->outstanding * strlen(filter) > FILTER_BYTES_AT_ONCE ||
               call_check(request, topic, (struct check_call){.filter = filter}, err);
    if (state == CALL_ANSWERED) {
        if (vetted->count == MAX_VETTED)
            props_free(vetted);
        props_set(vetted, filter, "");
    }
    return state != CALL_FAILED;
}

void call_answered(struct server *server, struct peer *peer, struct message *answer)
{
    int64_t number = READ(call, answer->body).ask;
    peer->unanswered -= peer->unanswered > 0;
    vec_each(call, &server->requests->calls) {
        if (call->number == number && call->peer == peer) {
            call->peer = NULL;
            call->answer = answer;
            request_progress(call->request);
            return;
        }
    }
    message_free(answer);
}

void calls_peer_gone(struct server *server, struct peer *peer)
{
    vec_each(call, &server->requests->calls)
        if (call->peer == peer)
            give_up(call);
}

void calls_forget(struct request *request)
{
    struct requests *requests = request->server->requests;
    size_t kept = 0;
    vec_each(call, &requests->calls) {
        if (call->request != request) {
            requests->calls.items[kept++] = *call;
            continue;
        }
        request->outstanding -= call->peer != NULL;

        vec_each(shape, &call->shapes)
            shape_release(request->server, *shape);
        vec_free(&call->shapes);
        free(call->topic);
        message_free(call->answer);
    }
    requests->calls.count = kept;
}

void calls_on_event(struct server *server, const struct event *event)
{
    if (event->kind != EVENT_RESOURCES_CHANGED)
        return;
    props_free(&server->requests->vetted_filters);
    server->requests->resource_changes++;
}
