#include "server/daemon/forwarder.h"

#include <unistd.h>

#include "common/base/io.h"
#include "common/base/offload.h"
#include "common/net/home_files.h"
#include "common/net/relay.h"
#include "common/net/tls.h"
#include "common/proto/hosts.h"
#include "server/daemon/daemon.h"

struct forwarder {
    const struct failover *failover;
    void (*news)(void *context, const char *trouble);
    void *context;
    struct relay *relay;
    struct channel *channel; /* NULL between connections */
    struct stream_mux *mux;
    bool dialing;

    /* The thread's, while it dials. */
    struct offload *thread;
    char *address;
    SSL *session;
    struct error err;
};

static void report(const struct forwarder *forwarder, const char *cause)
{
    AUTO_FREE char *trouble = xasprintf("commands do not reach it: %s", cause);
    forwarder->news(forwarder->context, trouble);
}

static void hang_up(void *context, const struct error *err)
{
    struct forwarder *forwarder = context;
    relay_use(forwarder->relay, NULL);
    stream_mux_close(forwarder->mux);
    channel_close(forwarder->channel);
    forwarder->mux = NULL;
    forwarder->channel = NULL;
    report(forwarder, err ? err->text : "the connection has ended");
}

static void on_message(void *context, struct message *message)
{
    struct forwarder *forwarder = context;
    struct error err;
    if (stream_mux_carries(message) && !stream_mux_receive(forwarder->mux, message, &err))
        hang_up(forwarder, &err);
    message_free(message);
}

static void refuse_stream(UNUSED void *context, int fd, UNUSED const wire_value *header)
{
    close(fd);
}

static void dial(void *task)
{
    struct forwarder *forwarder = task;
    int64_t now = wall_clock_ms() / 1000;
    EVP_PKEY *key = key_load(AUTHORITY_FILE, &forwarder->err);
    forwarder->session = NULL;
    if (!key)
        return;
    AUTO_CREDENTIALS struct credentials authority = authority_from_key(key, now);
    AUTO_CREDENTIALS struct credentials own = {.key = key_create()};
    own.certificate = certificate_issue(&authority, own.key, STANDBY_NAME, PURPOSE_HOST, now);
    AUTO_FREE char *fingerprint = key_fingerprint(key);
    SSL_CTX *context = tls_host_context(fingerprint, &own);
    forwarder->session = tls_dial(context, forwarder->address, &forwarder->err);
    SSL_CTX_free(context);
}

static void on_dialed(void *task)
{
    static const struct channel_handlers channel_handlers = {on_message, hang_up};
    static const struct stream_mux_handlers stream_mux_handlers = {refuse_stream, hang_up};
    struct forwarder *forwarder = task;
    struct ev_loop *loop = forwarder->failover->loop;
    forwarder->dialing = false;
    if (!forwarder->session) {
        report(forwarder, forwarder->err.text);
        return;
    }
    forwarder->channel =
        channel_open(loop, SSL_get_fd(forwarder->session), &channel_handlers, forwarder);
    channel_use_transport(forwarder->channel, &tls_transport, forwarder->session);
    forwarder->mux = stream_mux_open(loop, forwarder->channel, STREAM_MUX_AGENT,
                                     &stream_mux_handlers, forwarder);
    CHANNEL_SAY(forwarder->channel, standby_hello,
                {forwarder->failover->host, forwarder->failover->own.address, geteuid()});
    forwarder->news(forwarder->context, NULL);
    relay_use(forwarder->relay, forwarder->mux);
}

void forwarder_aim(struct forwarder *forwarder, const char *address)
{
    if (forwarder->channel && !text_equal(address, forwarder->address))
        hang_up(forwarder, NULL);
    if (forwarder->channel) {
        forwarder->news(forwarder->context, NULL);
    } else if (!*address) {
        report(forwarder, "it was started without --listen");
    } else if (!forwarder->dialing) {
        free(forwarder->address);
        forwarder->address = xstrdup(address);
        forwarder->dialing = true;
        offload_run(forwarder->thread, dial, on_dialed, forwarder);
    }
}

struct forwarder *forwarder_create(const struct failover *failover,
                                   void (*news)(void *context, const char *trouble), void *context)
{
    struct forwarder *forwarder = NEW(struct forwarder);
    *forwarder = (struct forwarder){.failover = failover,
                                    .news = news,
                                    .context = context,
                                    .relay = relay_create(failover->loop, "."),
                                    .thread = offload_create(failover->loop)};
    return forwarder;
}
