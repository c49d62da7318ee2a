#include "server/api/dispatch.h"

#include <utlist.h>

#include "common/proto/protocol.h"
#include "common/proto/requests.h"
#include "server/api/routes.h"
#include "server/hooks/pool.h"
#include "server/model/object.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/request/pending_call.h"
#include "server/store/journal.h"

enum {
    RETRY_MEMORY_SECONDS = 60 * 60,
    /* Kept whatever their age, which a jump of the clock can make up. */
    MIN_RETRIES_KEPT = 10000,
    MAX_RETRIES_KEPT = 500000,
};

/* The latest attempt under a token. An earlier one may still be parked, or unread on its dead
 * connection, and must not act as well. */
struct retry {
    char token[TOKEN_SIZE];
    int64_t attempt, seen;
    UT_hash_handle hh;
};

static void forget_oldest_retry(struct requests *requests)
{
    struct retry *retry = requests->retries;
    HASH_DEL(requests->retries, retry);
    free(retry);
}

static bool is_superseded(struct server *server, const char *token, int64_t attempt)
{
    struct requests *requests = server->requests;
    struct retry *retry = NULL;
    while (HASH_COUNT(requests->retries) > MIN_RETRIES_KEPT &&
           (HASH_COUNT(requests->retries) > MAX_RETRIES_KEPT ||
            requests->retries->seen < server_now(server) - RETRY_MEMORY_SECONDS))
        forget_oldest_retry(requests);
    HASH_FIND(hh, requests->retries, token, TOKEN_SIZE, retry);
    if (!retry && attempt > 0) {
        retry = NEW(struct retry);
        memcpy(retry->token, token, TOKEN_SIZE);
        retry->seen = server_now(server);
        HASH_ADD(hh, requests->retries, token, TOKEN_SIZE, retry);
    }
    if (retry && retry->attempt < attempt)
        retry->attempt = attempt;
    return retry && retry->attempt > attempt;
}

static void unlist_awake(struct request *request)
{
    if (request->prev_awake)
        DL_DELETE2(request->server->requests->awake, request, prev_awake, next_awake);
    request->prev_awake = NULL;
}

static void request_free(struct request *request)
{
    unlist_awake(request);
    DL_DELETE(request->server->requests->parked, request);
    if (request->peer)
        request->peer->request = NULL;
    tasks_withdraw(request);
    calls_forget(request);
    history_free(request);
    message_free(request->message);
    writer_free(&request->reply);
    strings_free(&request->warnings);
    free(request);
}

static void answer(struct request *request, struct bytes frame)
{
    buf_add(&peer_writer(request->server, request->peer)->buf, frame.data, frame.size);
    request->peer->request = NULL;
    request_abandon(request);
    if (request->outstanding == 0)
        request_free(request);
}

static void refuse(struct request *request, const struct error *err)
{
    writer_clear(&request->reply);
    BEGIN_MESSAGE(&request->reply, reply_message, {0});
    put_error(&request->reply, err);
    frame_end(&request->reply);
    answer(request, writer_bytes(&request->reply));
}

/* A job that was let in must work on its nodes, whichever hosts the access lists name. */
static bool comes_from_a_run(const struct route *route)
{
    return text_starts_with(route->request->op, "run.") ||
           text_starts_with(route->request->op, "task.");
}

static bool check_sender(struct request *request, const struct route *route, struct error *err)
{
    const struct server *server = request->server;
    if (!route)
        return fail_with(err, E_PROTOCOL, ": this release of the server has no request '%.80s'",
                         request->message->op);
    if (!request->user->user)
        return fail_with(err, E_BAD_USER, ": user id %u has no account", request->user->uid);
    if (server->personal && request->user->uid != server->uid)
        return fail_with(err, E_UNAUTHORIZED, "(this is another user's personal cluster)");
    request->role = role_of(server, request->user);
    if (request->role < ROLE_MANAGER && !comes_from_a_run(route) &&
        !access_lists_admit(server_settings(server), request->user))
        return fail_with(err, E_UNAUTHORIZED, "(the server's access list leaves you out)");
    return require_role(request->role, route->role, "do this", err);
}

static bool check_fields(struct request *request, const struct route *route, struct error *err)
{
    if (request->checked)
        return true;
    request->checked = true;
    if (!schema_check(SCHEMA(request_header), request->body, err) ||
        !schema_check(route->request, request->body, err))
        return false;
    return !route->most_ids ||
           as_list(READ(named_jobs, request->body).ids).size <= route->most_ids ||
           fail_with(err, E_PROTOCOL, ": this request may name at most %zu jobs", route->most_ids);
}

/* True if the request is dealt with, or waits to learn whether it was. */
static bool handle_repeat(struct request *request, struct bytes token)
{
    int64_t attempt = READ(request_header, request->body).attempt;
    if (is_superseded(request->server, token.data, attempt)) {
        refuse(request, &(struct error){E_PROTOCOL, "The request was sent again"});
        return true;
    }
    if (attempt == 0)
        return false;
    const struct query *query =
        history_query(request, QUERY_REPLY, (int64_t[3]){0}, &token, 1, NULL);
    if (query && query->answer.count == 0)
        return false;
    if (query)
        answer(request, blob_bytes(query->answer.items[0].blobs[0]));
    return true;
}

/* Tokens are kept apart by user, so that no one can read or displace another's reply. */
static bool get_token(const struct request *request, char token[TOKEN_SIZE])
{
    struct bytes given = READ(request_header, request->body).token;
    if (given.size != TOKEN_SIZE || (IS_MESSAGE(request->message, submit_request) &&
                                     READ(submit_request, request->body).dry_run))
        return false;
    memcpy(token, given.data, TOKEN_SIZE);
    memcpy(token, &request->user->uid, sizeof request->user->uid);
    return true;
}

void request_run(struct request *request)
{
    const struct route *route = route_find(request->message->op);
    char token_bytes[TOKEN_SIZE];
    struct bytes token = {token_bytes, sizeof token_bytes};
    struct error err = {0};
    request->waiting = request->wants_contents = request->consults = false;
    unlist_awake(request);
    request->peer->load += request->message->size;
    if (!check_sender(request, route, &err) || !check_fields(request, route, &err) ||
        !history_check_size(request, &err)) {
        refuse(request, &err);
        return;
    }
    bool has_token = route->kind == ROUTE_CHANGES && get_token(request, token_bytes);
    if (has_token && handle_repeat(request, token))
        return;

    writer_clear(&request->reply);
    BEGIN_MESSAGE(&request->reply, reply_message, {0});
    strings_free(&request->warnings);
    request->server->requests->acting = request->user;
    bool succeeded = route->handle(request, &err);
    request->server->requests->acting = NULL;
    if (request->waiting) {
        history_flush(request);
    } else if (!succeeded) {
        refuse(request, &err);
    } else if (request->reply.buf.size > WIRE_MAX_SIZE) {
        refuse(request, &(struct error){E_SYSTEM, "The answer is too large; ask for less at once"});
    } else {
        if (request->warnings.count)
            put_strings(&request->reply, KEY(reply_message, warnings), &request->warnings);
        frame_end(&request->reply);
        struct bytes frame = writer_bytes(&request->reply);
        if (has_token)
            journal_row(request->server, TABLE_REPLY,
                        (struct row){.blobs = {blob_copy(token), blob_copy(frame)}});
        answer(request, frame);
    }
}

static struct request *request_create(struct server *server, const struct identity *user)
{
    struct request *request = NEW(struct request);
    request->server = server;
    request->user = user;
    request->serial = ++server->requests->received;
    DL_APPEND(server->requests->parked, request);
    return request;
}

struct request *request_begin_own(struct server *server, const struct identity *user,
                                  struct work *work, work_step resume)
{
    struct request *request = request_create(server, user);
    request->role = ROLE_OWNER;
    request->work = work;
    request->resume = resume;
    return request;
}

void request_end_own(struct request *request)
{
    request_free(request);
}

void request_begin(struct server *server, struct peer *peer, struct message *message)
{
    struct request *request = request_create(server, &peer->identity);
    request->peer = peer;
    request->message = message;
    request->body = message->body;
    peer->request = request;
    peer->awaits_reply = true;
    request_run(request);
}

void request_abandon(struct request *request)
{
    request->peer = NULL;
    request->user = NULL;
    tasks_withdraw(request);
    calls_forget(request);
    request_wake(request);
}

void requests_collect(struct server *server, struct effects *effects)
{
    for (struct request *request; (request = server->requests->awake);) {
        unlist_awake(request);
        request->consults = request->wants_contents = false;
        request->awaited_job = 0;
        if (request->peer)
            vec_push(&effects->resumable, request->peer->link);
        else if (request->work)
            slices_add(server, request->work, request->resume, NULL);
        else
            request_free(request);
    }
}

void requests_free(struct server *server)
{
    while (server->requests->parked)
        request_free(server->requests->parked);
    while (server->requests->retries)
        forget_oldest_retry(server->requests);
    vec_free(&server->requests->calls);
    props_free(&server->requests->vetted_filters);
}
