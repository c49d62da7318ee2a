#include "mom/agent/uplink.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/relay.h"
#include "common/proto/hosts.h"
#include "mom/host/dialer.h"
#include "mom/host/membership.h"

/* Over the network, the pause between tries doubles until it is the longest. */
struct pauses {
    double first, longest;
};

static const struct pauses after_loss = {0.05, 2}, after_refusal = {0.5, 30};
static const double renewal_check_seconds = 60 * 60;

struct uplink {
    struct ev_loop *loop;
    const struct conf *conf;
    const struct uplink_handlers *handlers;
    void *context;
    struct channel *channel; /* NULL between connections */
    struct stream_mux *mux;
    char *last_news;
    ev_timer retry;

    /* On a joined host. */
    struct dialer *dialer;
    struct relay *relay;
    double pause;
    ev_timer renewal;
};

/* Retrying for ever must not fill the log. */
static void log_news(struct uplink *uplink, const char *news)
{
    if (text_equal(news, uplink->last_news))
        return;
    log_line("%s", news);
    free(uplink->last_news);
    uplink->last_news = xstrdup(news);
    if (uplink->dialer)
        replace_file_at(AT_FDCWD, LINK_NEWS_FILE, news, strlen(news), 0644, false);
}

static void disconnect(struct uplink *uplink)
{
    if (uplink->relay)
        relay_use(uplink->relay, NULL);
    ev_timer_stop(uplink->loop, &uplink->renewal);
    stream_mux_close(uplink->mux);
    channel_close(uplink->channel);
    uplink->mux = NULL;
    uplink->channel = NULL;
}

static void retry_later(struct uplink *uplink, const char *reason, struct pauses pauses)
{
    double pause =
        uplink->dialer && 2 * uplink->pause > pauses.first ? 2 * uplink->pause : pauses.first;
    uplink->pause = pause < pauses.longest ? pause : pauses.longest;
    log_news(uplink, reason);
    /* Unevenly, so that a restarted server is not met by every host at once. */
    ev_timer_set(&uplink->retry, uplink->pause * (50 + arc4random_uniform(50)) / 100, 0);
    ev_timer_start(uplink->loop, &uplink->retry);
}

static void hang_up(struct uplink *uplink, const char *reason, struct pauses pauses)
{
    if (!uplink->channel)
        return;
    disconnect(uplink);
    uplink->handlers->left(uplink->context);
    retry_later(uplink, reason, pauses);
}

void uplink_refused(struct uplink *uplink, const char *reason)
{
    hang_up(uplink, reason, after_refusal);
}

void uplink_welcomed(struct uplink *uplink)
{
    if (!uplink->channel)
        return;
    if (uplink->dialer) {
        uplink->pause = 0;
        relay_use(uplink->relay, home_has_standby(uplink->conf->home) ? NULL : uplink->mux);
        ev_timer_set(&uplink->renewal, 0, renewal_check_seconds);
        ev_timer_start(uplink->loop, &uplink->renewal);
    }
    log_news(uplink, LINK_IS_UP);
}

void uplink_send(struct uplink *uplink, struct bytes frames)
{
    if (uplink->channel && frames.size)
        channel_send(uplink->channel, frames);
}

void uplink_send_unhurried(struct uplink *uplink, struct bytes frames)
{
    if (uplink->channel && frames.size)
        channel_send_unhurried(uplink->channel, frames);
}

static void on_renewal_check(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct uplink *uplink = timer->data;
    if (uplink->channel && dialer_wants_certificate(uplink->dialer))
        CHANNEL_SAY(uplink->channel, host_renew, {});
}

static void on_closed(void *context, const struct error *err)
{
    hang_up(context, err ? err->text : "the server has closed the connection", after_loss);
}

static void on_message(void *context, struct message *message)
{
    struct uplink *uplink = context;
    struct error err;
    if (!stream_mux_is_current(uplink->mux, &err)) {
        on_closed(uplink, &err);
    } else if (stream_mux_carries(message)) {
        if (!stream_mux_receive(uplink->mux, message, &err))
            on_closed(uplink, &err);
    } else if (!CHECK_AMONG(message, &err, SCHEMA(host_certificate), SCHEMA(host_servers))) {
        log_line("ignoring the server's %s: %s", message->op, err.text);
    } else if (uplink->dialer && IS_MESSAGE(message, host_certificate)) {
        const char *pem = READ(host_certificate, message->body).certificate;
        bool taken = dialer_take_certificate(uplink->dialer, pem, &err);
        log_line("%s", taken ? "renewed this host's certificate" : err.text);
    } else if (uplink->dialer && IS_MESSAGE(message, host_servers)) {
        wire_each(address, as_list(READ(host_servers, message->body).addresses))
            if (!dialer_add_server(uplink->dialer, as_str(address), &err))
                log_line("%s", err.text);
    } else {
        uplink->handlers->message(uplink->context, message);
        return;
    }
    message_free(message);
}

static void on_stream(void *context, int fd, const wire_value *header)
{
    struct uplink *uplink = context;
    uplink->handlers->stream(uplink->context, fd, header);
}

/* `session` is NULL on the server's own host. */
static void begin(struct uplink *uplink, int fd, SSL *session)
{
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    static const struct stream_mux_handlers stream_mux_handlers = {on_stream, on_closed};
    uplink->channel = channel_open(uplink->loop, fd, &channel_handlers, uplink);
    if (session)
        channel_use_transport(uplink->channel, &tls_transport, session);
    uplink->mux = stream_mux_open(uplink->loop, uplink->channel, STREAM_MUX_AGENT,
                                  &stream_mux_handlers, uplink);
    uplink->handlers->connected(uplink->context);
}

static void on_dialed(void *context, SSL *session, const struct error *err)
{
    if (session)
        begin(context, SSL_get_fd(session), session);
    else
        retry_later(context, err->text, after_loss);
}

static void on_retry(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct uplink *uplink = timer->data;
    if (uplink->dialer) {
        dialer_dial(uplink->dialer);
        return;
    }
    int fd = conf_connect(uplink->conf);
    AUTO_FREE char *news = fd < 0 ? xasprintf("waiting for the server: %s", strerror(errno)) : NULL;
    if (news)
        retry_later(uplink, news, after_loss);
    else
        begin(uplink, fd, NULL);
}

struct uplink *uplink_open(struct ev_loop *loop, const struct conf *conf,
                           const struct uplink_handlers *handlers, void *context)
{
    struct uplink *uplink = NEW(struct uplink);
    *uplink = (struct uplink){.loop = loop, .conf = conf, .handlers = handlers, .context = context};
    if (home_has_joined(conf->home)) {
        struct error err;
        uplink->dialer = dialer_create(loop, conf->home, on_dialed, uplink, &err);
        if (!uplink->dialer)
            log_fatal("%s", err.text);
        uplink->relay = relay_create(loop, conf->home);
    }
    ev_timer_init(&uplink->retry, on_retry, 0, 0);
    ev_init(&uplink->renewal, on_renewal_check);
    uplink->retry.data = uplink->renewal.data = uplink;
    ev_timer_start(loop, &uplink->retry);
    return uplink;
}

void uplink_close(struct uplink *uplink)
{
    disconnect(uplink);
    ev_timer_stop(uplink->loop, &uplink->retry);
    if (uplink->dialer) {
        dialer_destroy(uplink->dialer);
        relay_destroy(uplink->relay);
    }
    free(uplink->last_news);
    free(uplink);
}
