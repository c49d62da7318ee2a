#include "common/net/channel.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    READ_SIZE = 64 << 10,
    LITTLE_READ_SIZE = 4 << 10,
};

static const ev_tstamp unhurried_seconds = 3;

struct channel {
    struct ev_loop *loop;
    ev_io reader, writer;
    const struct channel_handlers *handlers;
    void *context;
    const struct transport *transport; /* NULL for the bare socket */
    void *transport_state;
    void (*drained)(void *context);
    void *drained_context;
    size_t max_size, read_size;
    uint64_t received;
    bool (*afford)(void *context, size_t size);
    void (*readable)(void *context); /* NULL unless it is paced */
    struct buf in, out;
    size_t sent; /* of `out` */
    struct buf unhurried;
    ev_timer gathering; /* runs while those are kept back */
    bool throttled, ended, dispatching, closed;
    bool unwatched; /* see channel_leave_reading */
    bool paused;    /* until channel_read */
    bool backlog;   /* `in` holds frames that the throttle or the pace kept back */
};

static void destroy(struct channel *channel)
{
    buf_free(&channel->in);
    buf_free(&channel->out);
    buf_free(&channel->unhurried);
    free(channel);
}

/* Gives the socket. */
static int shut(struct channel *channel)
{
    int fd = channel->reader.fd;
    ev_io_stop(channel->loop, &channel->reader);
    ev_io_stop(channel->loop, &channel->writer);
    ev_timer_stop(channel->loop, &channel->gathering);
    if (channel->transport)
        channel->transport->release(channel->transport_state);
    channel->closed = true;
    if (!channel->dispatching)
        destroy(channel);
    return fd;
}

void channel_close(struct channel *channel)
{
    if (channel)
        close(shut(channel));
}

size_t channel_unsent(const struct channel *channel)
{
    return channel->out.size - channel->sent;
}

int channel_detach(struct channel *channel)
{
    if (!channel->transport && !channel->in.size && !channel_unsent(channel))
        return shut(channel);
    channel_close(channel);
    return -1;
}

uint64_t channel_received(const struct channel *channel)
{
    return channel->received;
}

static bool held_back(const struct channel *channel)
{
    return channel->throttled && channel_unsent(channel);
}

static void watch(struct channel *channel)
{
    if (channel_unsent(channel))
        ev_io_start(channel->loop, &channel->writer);
    else
        ev_io_stop(channel->loop, &channel->writer);
    if (channel->ended || channel->unwatched || channel->paused || held_back(channel)) {
        ev_io_stop(channel->loop, &channel->reader);
        return;
    }
    ev_io_start(channel->loop, &channel->reader);
    if (channel->backlog)
        ev_feed_event(channel->loop, &channel->reader, EV_READ);
}

/* How much is done with. A broken stream swallows it all, and the reader reports the break. */
static size_t write_some(struct channel *channel, const char *bytes, size_t size)
{
    ssize_t count = channel->transport
                        ? channel->transport->transmit(channel->transport_state, bytes, size)
                        : write(channel->writer.fd, bytes, size);
    if (count >= 0)
        return (size_t)count;
    return errno == EAGAIN || errno == EINTR ? 0 : size;
}

void channel_send(struct channel *channel, struct bytes frames)
{
    AUTO_BUF struct buf joined = channel->unhurried;
    channel->unhurried = (struct buf){0};
    if (joined.size) {
        buf_add(&joined, frames.data, frames.size);
        frames = (struct bytes){joined.data, joined.size};
    }
    size_t done = channel_unsent(channel) ? 0 : write_some(channel, frames.data, frames.size);
    buf_add(&channel->out, frames.data + done, frames.size - done);
    watch(channel);
}

void channel_send_unhurried(struct channel *channel, struct bytes frames)
{
    if (ev_is_active(&channel->gathering)) {
        buf_add(&channel->unhurried, frames.data, frames.size);
        return;
    }
    ev_timer_again(channel->loop, &channel->gathering);
    channel_send(channel, frames);
}

static void on_gathered(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct channel *channel = timer->data;
    if (channel->unhurried.size)
        channel_send(channel, (struct bytes){"", 0});
    else
        ev_timer_stop(loop, timer);
}

void channel_say(struct channel *channel, const struct schema *schema, const void *value)
{
    AUTO_WRITER struct writer out = {0};
    frame_end(schema_begin(&out, schema, value));
    channel_send(channel, writer_bytes(&out));
}

static void on_writable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct channel *channel = watcher->data;
    channel->sent +=
        write_some(channel, channel->out.data + channel->sent, channel_unsent(channel));
    if (channel->sent >= channel_unsent(channel)) {
        buf_drop_front(&channel->out, channel->sent);
        channel->sent = 0;
    }
    if (channel->out.size == 0)
        buf_free(&channel->out);
    watch(channel);
    if (channel->drained && !channel_unsent(channel))
        channel->drained(channel->drained_context);
}

/* Hands over each whole frame. False if the peer sent a bad one. */
static bool dispatch(struct channel *channel, struct error *err)
{
    size_t used = 0;
    while (!channel->closed && channel->in.size - used >= WIRE_HEADER_SIZE) {
        channel->backlog = held_back(channel) || (channel->readable && used);
        if (channel->backlog)
            break;
        const char *frame = channel->in.data + used;
        size_t size = frame_body_size(frame);
        if (size > channel->max_size)
            return fail_plain(err, E_PROTOCOL, "a message of %zu bytes is too large", size);
        if (channel->afford && !channel->afford(channel->context, size))
            return fail_plain(err, E_NO_RESOURCES, "its user has too much under way");
        if (channel->in.size - used - WIRE_HEADER_SIZE < size)
            break;
        struct message *message = message_decode(frame + WIRE_HEADER_SIZE, size, err);
        if (!message)
            return false;
        used += WIRE_HEADER_SIZE + size;
        channel->handlers->message(channel->context, message);
    }
    buf_drop_front(&channel->in, used);
    if (channel->in.size == 0)
        buf_free(&channel->in);
    return true;
}

/* The rest of a long message is not spread over more reads. */
static size_t size_to_read(const struct channel *channel)
{
    size_t body = channel->in.size < WIRE_HEADER_SIZE ? 0 : frame_body_size(channel->in.data);
    return body > channel->in.size + channel->read_size ? READ_SIZE : channel->read_size;
}

/* False at the end of the stream. */
static bool read_some(struct channel *channel)
{
    char bytes[READ_SIZE];
    ssize_t count = channel->transport
                        ? channel->transport->receive(channel->transport_state, bytes, sizeof bytes)
                        : read(channel->reader.fd, bytes, size_to_read(channel));
    if (count > 0) {
        buf_add(&channel->in, bytes, (size_t)count);
        channel->received += (uint64_t)count;
    }
    return count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR));
}

void channel_read(struct channel *channel)
{
    struct error err = {0};
    bool open = channel->backlog || read_some(channel);
    channel->backlog = channel->paused = false;
    watch(channel);
    channel->dispatching = true;
    if ((!open || !dispatch(channel, &err)) && !channel->closed) {
        channel->ended = true;
        watch(channel);
        channel->handlers->closed(channel->context, err.code ? &err : NULL);
    }
    channel->dispatching = false;
    if (channel->closed)
        destroy(channel);
    else if (channel->backlog)
        watch(channel);
}

static void on_readable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct channel *channel = watcher->data;
    if (!channel->readable) {
        channel_read(channel);
        return;
    }
    channel->paused = true;
    watch(channel);
    channel->readable(channel->context);
}

void channel_pace(struct channel *channel, void (*readable)(void *context))
{
    channel->readable = readable;
}

void channel_leave_reading(struct channel *channel)
{
    channel->unwatched = true;
    watch(channel);
}

int channel_socket(const struct channel *channel)
{
    return channel->reader.fd;
}

void channel_read_little(struct channel *channel)
{
    channel->read_size = LITTLE_READ_SIZE;
}

void channel_ask_first(struct channel *channel, bool (*afford)(void *context, size_t size))
{
    channel->afford = afford;
}

void channel_throttle(struct channel *channel, bool throttled)
{
    channel->throttled = throttled;
}

void channel_limit(struct channel *channel, size_t max_size)
{
    channel->max_size = max_size;
}

void channel_when_drained(struct channel *channel, void (*drained)(void *context), void *context)
{
    channel->drained = drained;
    channel->drained_context = context;
}

void channel_use_transport(struct channel *channel, const struct transport *transport, void *state)
{
    channel->transport = transport;
    channel->transport_state = state;
}

struct channel *channel_open(struct ev_loop *loop, int fd, const struct channel_handlers *handlers,
                             void *context)
{
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){.loop = loop,
                                .handlers = handlers,
                                .context = context,
                                .max_size = WIRE_MAX_SIZE,
                                .read_size = READ_SIZE};
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ev_io_init(&channel->reader, on_readable, fd, EV_READ);
    ev_io_init(&channel->writer, on_writable, fd, EV_WRITE);
    ev_timer_init(&channel->gathering, on_gathered, 0, unhurried_seconds);
    channel->reader.data = channel->writer.data = channel->gathering.data = channel;
    watch(channel);
    return channel;
}
