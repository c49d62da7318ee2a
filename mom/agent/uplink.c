#include "mom/agent/uplink.h"

#include <errno.h>

#include "common/log.h"
#include "common/trunk.h"

#define RETRY_SECONDS 0.05
#define RETRY_AFTER_REFUSAL_SECONDS 0.5

struct uplink {
    struct ev_loop *loop;
    const struct conf *conf;
    const struct uplink_handlers *handlers;
    void *context;
    struct channel *channel; /* NULL between connections */
    struct trunk *trunk;
    char *last_news;
    ev_timer retry;
};

/* Retrying for ever must not fill the log. */
static void log_news(struct uplink *uplink, const char *news)
{
    if (text_equal(news, uplink->last_news))
        return;
    log_line("%s", news);
    free(uplink->last_news);
    uplink->last_news = xstrdup(news);
}

static void disconnect(struct uplink *uplink)
{
    trunk_close(uplink->trunk);
    channel_close(uplink->channel);
    uplink->trunk = NULL;
    uplink->channel = NULL;
}

static void hang_up(struct uplink *uplink, const char *reason, double retry_seconds)
{
    log_news(uplink, reason);
    disconnect(uplink);
    uplink->handlers->left(uplink->context);
    uplink->retry.repeat = retry_seconds;
    ev_timer_again(uplink->loop, &uplink->retry);
}

void uplink_refused(struct uplink *uplink, const char *reason)
{
    hang_up(uplink, reason, RETRY_AFTER_REFUSAL_SECONDS);
}

void uplink_welcomed(struct uplink *uplink)
{
    if (uplink->channel)
        log_news(uplink, "connected to the server");
}

void uplink_send(struct uplink *uplink, struct bytes frames)
{
    if (uplink->channel && frames.size)
        channel_send(uplink->channel, frames);
}

static void on_closed(void *context, const struct error *err)
{
    hang_up(context, err ? err->text : "the server has closed the connection", RETRY_SECONDS);
}

static void on_message(void *context, struct message *message)
{
    struct uplink *uplink = context;
    struct error err;
    if (!trunk_carries(message)) {
        uplink->handlers->message(uplink->context, message);
        return;
    }
    if (!trunk_receive(uplink->trunk, message, &err))
        on_closed(uplink, &err);
    message_free(message);
}

static void on_stream(void *context, int fd, const wire_value *header)
{
    struct uplink *uplink = context;
    uplink->handlers->stream(uplink->context, fd, header);
}

static void on_retry(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    static const struct trunk_handlers trunk_handlers = {on_stream, on_closed};
    struct uplink *uplink = timer->data;
    int fd = conf_connect(uplink->conf);
    if (fd < 0) {
        AUTO_FREE char *news = xasprintf("waiting for the server: %s", strerror(errno));
        log_news(uplink, news);
        return;
    }
    ev_timer_stop(loop, timer);
    uplink->channel = channel_open(loop, fd, &channel_handlers, uplink);
    uplink->trunk = trunk_open(loop, uplink->channel, TRUNK_AGENT, &trunk_handlers, uplink);
    uplink->handlers->connected(uplink->context);
}

struct uplink *uplink_open(struct ev_loop *loop, const struct conf *conf,
                           const struct uplink_handlers *handlers, void *context)
{
    struct uplink *uplink = NEW(struct uplink);
    *uplink = (struct uplink){.loop = loop, .conf = conf, .handlers = handlers, .context = context};
    ev_timer_init(&uplink->retry, on_retry, 0, RETRY_SECONDS);
    uplink->retry.data = uplink;
    ev_timer_start(loop, &uplink->retry);
    return uplink;
}

void uplink_close(struct uplink *uplink)
{
    disconnect(uplink);
    ev_timer_stop(uplink->loop, &uplink->retry);
    free(uplink->last_news);
    free(uplink);
}
