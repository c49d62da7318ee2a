#include "common/net/heartbeat.h"

#include <sys/ioctl.h>

#include "common/base/io.h"
#include "common/proto/streams.h"

enum {
    BEAT_SECONDS = 4,
    SERVER_TICK_SECONDS = 2,
    SERVER_PATIENCE_SECONDS = 8,
    AGENT_TICK_SECONDS = 1,
    AGENT_PATIENCE_SECONDS = 9,
    /* Ticks fall on multiples of this, so that many share one pass of the loop. */
    GRID_MS = 100,
    /* Past this many in one pass, they are put off in groups, by up to a second. */
    TICKS_IN_A_GROUP = 128,
    GROUPS_PER_SECOND = 50,
};

struct heartbeat {
    struct ev_loop *loop;
    struct channel *channel;
    bool is_server;
    void (*silent)(void *context, const struct error *err);
    void *context;
    ev_timer tick;
    bool put_off;
    uint64_t heard;
    int64_t beaten_ms;
    /* Counted in ticks, so that a pause of this process is not blamed on the other. */
    int seconds_unheard, seconds_unbeaten;
};

static void beat(struct heartbeat *heartbeat)
{
    CHANNEL_SAY(heartbeat->channel, beat_message, {});
    heartbeat->beaten_ms = since_boot_ms();
    heartbeat->seconds_unbeaten = 0;
}

bool heartbeat_is_unbroken(const struct heartbeat *heartbeat, struct error *err)
{
    return heartbeat->is_server ||
           (since_boot_ms() - heartbeat->beaten_ms) / 1000 < SERVER_PATIENCE_SECONDS ||
           fail_plain(err, E_NO_AGENT, "this process stood still for too long");
}

bool heartbeat_receive(struct heartbeat *heartbeat, struct error *err)
{
    if (!heartbeat_is_unbroken(heartbeat, err))
        return false;
    if (!heartbeat->is_server)
        beat(heartbeat);
    return true;
}

/* A busy server may take long to come round to a host. */
static bool has_unread_input(const struct heartbeat *heartbeat)
{
    int unread = 0;
    return heartbeat->is_server &&
           ioctl(channel_socket(heartbeat->channel), FIONREAD, &unread) == 0 && unread > 0;
}

static bool check_both_ends(const struct heartbeat *heartbeat, struct error *err)
{
    if (!heartbeat_is_unbroken(heartbeat, err))
        return false;
    int patience = heartbeat->is_server ? SERVER_PATIENCE_SECONDS : AGENT_PATIENCE_SECONDS;
    return heartbeat->seconds_unheard < patience || has_unread_input(heartbeat) ||
           fail_plain(err, E_NO_AGENT, "the other side has been silent for %d seconds", patience);
}

/* Ticks that fall due during one long pass stay together from then on, so in time all would. */
static bool puts_off_tick(struct heartbeat *heartbeat)
{
    static unsigned pass, ticks;
    ticks = pass == ev_iteration(heartbeat->loop) ? ticks + 1 : 0;
    pass = ev_iteration(heartbeat->loop);
    heartbeat->put_off = ticks >= TICKS_IN_A_GROUP && !heartbeat->put_off;
    if (!heartbeat->put_off)
        return false;
    ev_tstamp period = heartbeat->tick.repeat;
    unsigned group = 1 + (ticks / TICKS_IN_A_GROUP - 1) % GROUPS_PER_SECOND;
    ev_timer_stop(heartbeat->loop, &heartbeat->tick);
    ev_timer_set(&heartbeat->tick, (ev_tstamp)group / GROUPS_PER_SECOND, period);
    ev_timer_start(heartbeat->loop, &heartbeat->tick);
    return true;
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct heartbeat *heartbeat = timer->data;
    if (puts_off_tick(heartbeat))
        return;
    struct error err;
    int seconds = (int)timer->repeat;
    uint64_t heard = channel_received(heartbeat->channel);
    heartbeat->seconds_unheard =
        heard == heartbeat->heard ? heartbeat->seconds_unheard + seconds : 0;
    heartbeat->heard = heard;
    if (!check_both_ends(heartbeat, &err)) {
        heartbeat->silent(heartbeat->context, &err);
        return;
    }
    ev_timer_again(loop, timer);
    /* An agent beats unasked when the server's beat is late: it may be stuck behind a script. */
    heartbeat->seconds_unbeaten += seconds;
    if (heartbeat->seconds_unbeaten >= BEAT_SECONDS + (heartbeat->is_server ? 0 : seconds))
        beat(heartbeat);
}

struct heartbeat *heartbeat_open(struct ev_loop *loop, struct channel *channel, bool is_server,
                                 void (*silent)(void *context, const struct error *err),
                                 void *context)
{
    struct heartbeat *heartbeat = NEW(struct heartbeat);
    *heartbeat = (struct heartbeat){.loop = loop,
                                    .channel = channel,
                                    .is_server = is_server,
                                    .silent = silent,
                                    .context = context,
                                    .beaten_ms = since_boot_ms()};
    ev_tstamp period = is_server ? SERVER_TICK_SECONDS : AGENT_TICK_SECONDS;
    ev_tstamp past_grid = (ev_tstamp)((int64_t)(ev_now(loop) * 1e6) % (GRID_MS * 1000L)) / 1e6;
    ev_timer_init(&heartbeat->tick, on_tick, period - past_grid, period);
    heartbeat->tick.data = heartbeat;
    ev_timer_start(loop, &heartbeat->tick);
    return heartbeat;
}

void heartbeat_close(struct heartbeat *heartbeat)
{
    ev_timer_stop(heartbeat->loop, &heartbeat->tick);
    free(heartbeat);
}
