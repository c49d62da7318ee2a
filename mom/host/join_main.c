/* pbs_join trades a token for a certificate, in a host's home. It does for `quiver join` the part
 * that needs OpenSSL, and prints either the server's name or what went wrong. */
#include <unistd.h>

#include "common/base/internal_program.h"
#include "common/base/io.h"
#include "common/net/tls.h"
#include "common/proto/hosts.h"
#include "mom/host/membership.h"

#define HOME "."

enum {
    REPLY_PATIENCE_S = 30
};

struct exchange {
    struct ev_loop *loop;
    struct message *reply;
};

static void on_reply(void *context, struct message *message)
{
    struct exchange *exchange = context;
    message_free(exchange->reply);
    exchange->reply = message;
}

static void on_closed(void *context, UNUSED const struct error *err)
{
    ev_break(((struct exchange *)context)->loop, EVBREAK_ALL);
}

static void on_timeout(struct ev_loop *loop, UNUSED ev_timer *timer, UNUSED int events)
{
    ev_break(loop, EVBREAK_ALL);
}

/* Takes the session. NULL if the server did not answer. */
static struct message *ask(SSL *session, struct bytes request)
{
    static const struct channel_handlers handlers = {on_reply, on_closed};
    struct exchange exchange = {.loop = ev_loop_new(EVFLAG_NOENV)};
    struct channel *channel =
        channel_open(exchange.loop, SSL_get_fd(session), &handlers, &exchange);
    ev_timer timeout;
    ev_timer_init(&timeout, on_timeout, REPLY_PATIENCE_S, 0);
    ev_timer_start(exchange.loop, &timeout);
    channel_use_transport(channel, &tls_transport, session);
    channel_send(channel, request);
    ev_run(exchange.loop, 0);
    channel_close(channel);
    ev_loop_destroy(exchange.loop);
    return exchange.reply;
}

static struct message *ask_any_server(const struct invitation *invitation, struct bytes request,
                                      struct error *err)
{
    SSL_CTX *context = tls_host_context(invitation->fingerprint, NULL);
    struct message *reply = NULL;
    for (size_t i = 0; !reply && i < invitation->addresses.count; i++) {
        const char *address = invitation->addresses.items[i];
        struct error why = {E_PROTOCOL, "it does not answer"};
        SSL *session = tls_dial(context, address, &why);
        reply = session ? ask(session, request) : NULL;
        if (!reply)
            error_set(err, why.code, "", "cannot use the server at %s: %s", address, why.text);
    }
    SSL_CTX_free(context);
    return reply;
}

static bool join(const struct invitation *invitation, struct error *err)
{
    AUTO_CREDENTIALS struct credentials own = {.key = membership_key(HOME, err)};
    AUTO_WRITER struct writer request = {0};
    if (!own.key)
        return false;
    AUTO_FREE char *key = key_public_text(own.key);
    PUT_MESSAGE(&request, host_join, {WIRE_VERSION, invitation->name, invitation->secret, key});
    AUTO_MESSAGE struct message *reply = ask_any_server(invitation, writer_bytes(&request), err);
    if (!reply || get_error(reply->body, err) ||
        !schema_check(SCHEMA(host_join_reply), reply->body, err))
        return false;
    struct host_join_reply joined = READ(host_join_reply, reply->body);
    if (!membership_save_cluster(HOME, invitation, err) ||
        !membership_save_certificate(HOME, &own, joined.certificate, err))
        return false;
    puts(joined.server);
    return true;
}

int main(int argc, char **argv)
{
    AUTO_BUF struct buf token = {0};
    AUTO_INVITATION struct invitation invitation = {0};
    struct error err;
    signal(SIGPIPE, SIG_IGN);
    if (argc != 1 || !read_to_end(JOIN_TOKEN_FD, INVITATION_MAX_SIZE, &token))
        explain_internal_program(argv, JOIN_PROGRAM ": `quiver join` starts this program");
    if (invitation_parse(buf_text(&token), &invitation, &err) && join(&invitation, &err))
        return 0;
    puts(err.text);
    return 1;
}
