#include "mom/agent/renewer.h"

#include <errno.h>
#include <sys/param.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/lease.h"

enum {
    RENEWALS_PER_LEASE = 8
};

struct lease_state renewer_question(struct renewer *renewer)
{
    int64_t end_ms = lease_end_ms();
    ev_timer_stop(renewer->loop, &renewer->timer);
    renewer->asked_ms = since_boot_ms();
    renewer->left = end_ms ? MAX((end_ms - renewer->asked_ms + 999) / 1000, 1) : 0;
    return (struct lease_state){GIVEN(renewer->left)};
}

static void on_due(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct renewer *renewer = timer->data;
    AUTO_WRITER struct writer out = {0};
    PUT_MESSAGE(&out, lease_ask, {renewer_question(renewer)});
    uplink_send(renewer->uplink, writer_bytes(&out));
}

static void take_grant(struct renewer *renewer, int64_t seconds)
{
    bool kept = lease_set_end(seconds ? renewer->asked_ms + seconds * 1000 : 0);
    if (!kept)
        log_line("cannot record the node's lease: %s", strerror(errno));
    renewer->asked_ms = 0;
    if (!seconds)
        return;
    /* The server counts on a new or shorter lease only once it hears that it holds. */
    bool is_news = kept && (!renewer->left || renewer->left > seconds);
    ev_timer_set(&renewer->timer, is_news ? 0 : (double)seconds / RENEWALS_PER_LEASE, 0);
    ev_timer_start(renewer->loop, &renewer->timer);
}

void renewer_server_said(struct renewer *renewer, const struct message *message)
{
    if (renewer->asked_ms && IS_MESSAGE(message, lease_grant))
        take_grant(renewer, READ(lease_grant, message->body).seconds);
    else if (!renewer->asked_ms && IS_MESSAGE(message, lease_changed))
        ev_invoke(renewer->loop, &renewer->timer, 0);
}

void renewer_init(struct renewer *renewer, struct ev_loop *loop, struct uplink *uplink)
{
    *renewer = (struct renewer){.loop = loop, .uplink = uplink};
    ev_init(&renewer->timer, on_due);
    renewer->timer.data = renewer;
}
