#include "common/trunk.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "common/heartbeat.h"

enum {
    WINDOW = 256 << 10,
    PIECE_SIZE = 32 << 10,
};

struct stream {
    int64_t id;
    struct trunk *trunk;
    ev_io reader, writer;
    size_t *tally;

    bool sending;
    size_t credit;
    struct stream *prev, *next; /* `prev` is set while it waits for the channel */

    bool taking, end_arrived;
    struct buf arrived; /* and not yet written */
    size_t owed;        /* written, and not yet given back as credit */
    UT_hash_handle hh;
};

struct trunk {
    struct ev_loop *loop;
    struct channel *channel;
    const struct trunk_handlers *handlers;
    void *context;
    struct stream *streams, *waiting;
    int64_t next_id;
    struct writer out;
    struct heartbeat *heartbeat;
};

static struct writer *begin(struct trunk *trunk, const char *op, int64_t id)
{
    frame_begin(&trunk->out, op);
    put_int(&trunk->out, "stream", id);
    return &trunk->out;
}

static void finish(struct trunk *trunk)
{
    frame_end(&trunk->out);
    channel_send(trunk->channel, writer_bytes(&trunk->out));
    writer_free(&trunk->out);
}

static void tell(struct trunk *trunk, const char *op, int64_t id)
{
    begin(trunk, op, id);
    finish(trunk);
}

static void stop_waiting(struct stream *stream)
{
    if (stream->prev)
        DL_DELETE(stream->trunk->waiting, stream);
    stream->prev = NULL;
}

static void stream_free(struct trunk *trunk, struct stream *stream)
{
    stop_waiting(stream);
    ev_io_stop(trunk->loop, &stream->reader);
    ev_io_stop(trunk->loop, &stream->writer);
    close(stream->reader.fd);
    if (stream->tally)
        --*stream->tally;
    HASH_DEL(trunk->streams, stream);
    buf_free(&stream->arrived);
    free(stream);
}

static void watch_if(struct ev_loop *loop, ev_io *watcher, bool wanted)
{
    if (wanted)
        ev_io_start(loop, watcher);
    else
        ev_io_stop(loop, watcher);
}

/* Follows every change to a stream, and may free it. */
static void settle(struct stream *stream)
{
    struct ev_loop *loop = stream->trunk->loop;
    watch_if(loop, &stream->reader, stream->sending && stream->credit && !stream->prev);
    watch_if(loop, &stream->writer, stream->arrived.size > 0);
    if (!stream->sending && !stream->taking)
        stream_free(stream->trunk, stream);
}

static void stop_taking(struct stream *stream)
{
    if (stream->taking)
        tell(stream->trunk, "stream.stop", stream->id);
    stream->taking = false;
    buf_free(&stream->arrived);
}

static void send_piece(struct stream *stream)
{
    char piece[PIECE_SIZE];
    struct pollfd state = {.fd = stream->reader.fd};
    ssize_t count =
        read(state.fd, piece, stream->credit < sizeof piece ? stream->credit : sizeof piece);
    if (count > 0) {
        stream->credit -= (size_t)count;
        put_bytes(begin(stream->trunk, "stream.data", stream->id), "data", piece, (size_t)count);
        finish(stream->trunk);
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        stream->sending = false;
        tell(stream->trunk, "stream.end", stream->id);
        /* Closed, and not just shut for writing. */
        if (poll(&state, 1, 0) == 1)
            stop_taking(stream);
    }
}

static void on_readable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct stream *stream = watcher->data;
    if (channel_unsent(stream->trunk->channel))
        DL_APPEND(stream->trunk->waiting, stream);
    else
        send_piece(stream);
    settle(stream);
}

static void on_drained(void *context)
{
    struct trunk *trunk = context;
    while (trunk->waiting && !channel_unsent(trunk->channel)) {
        struct stream *stream = trunk->waiting;
        stop_waiting(stream);
        send_piece(stream);
        settle(stream);
    }
}

static void write_arrived(struct stream *stream)
{
    struct buf *arrived = &stream->arrived;
    ssize_t count = arrived->size ? write(stream->writer.fd, arrived->data, arrived->size) : 0;
    if (count < 0) {
        if (errno != EAGAIN && errno != EINTR)
            stop_taking(stream);
        return;
    }
    buf_drop_front(arrived, (size_t)count);
    stream->owed += (size_t)count;
    if (stream->owed >= WINDOW / 4) {
        put_int(begin(stream->trunk, "stream.credit", stream->id), "size", (int64_t)stream->owed);
        finish(stream->trunk);
        stream->owed = 0;
    }
    if (arrived->size)
        return;
    buf_free(arrived);
    if (stream->end_arrived) {
        shutdown(stream->writer.fd, SHUT_WR);
        stream->taking = false;
    }
}

static void on_writable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    write_arrived(watcher->data);
    settle(watcher->data);
}

static void stream_create(struct trunk *trunk, int64_t id, int fd, size_t *tally)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){.id = id,
                              .trunk = trunk,
                              .tally = tally,
                              .sending = true,
                              .credit = WINDOW,
                              .taking = true};
    if (tally)
        ++*tally;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ev_io_init(&stream->reader, on_readable, fd, EV_READ);
    ev_io_init(&stream->writer, on_writable, fd, EV_WRITE);
    stream->reader.data = stream->writer.data = stream;
    HASH_ADD(hh, trunk->streams, id, sizeof id, stream);
    ev_io_start(trunk->loop, &stream->reader);
}

void trunk_add(struct trunk *trunk, int fd, struct bytes header, size_t *tally)
{
    put_encoded(begin(trunk, "stream.open", trunk->next_id), "header", header);
    finish(trunk);
    stream_create(trunk, trunk->next_id, fd, tally);
    trunk->next_id += 2;
}

static void accept_stream(struct trunk *trunk, int64_t id, const wire_value *header)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        tell(trunk, "stream.end", id);
        tell(trunk, "stream.stop", id);
        return;
    }
    stream_create(trunk, id, ends[0], NULL);
    trunk->handlers->stream(trunk->context, ends[1], header);
}

/* False if it was not allowed. */
static bool apply(struct stream *stream, const struct message *message)
{
    struct bytes data = get_bytes(message->body, "data");
    int64_t credit = get_int(message->body, "size", 0);
    if (data.size > WINDOW - stream->owed - stream->arrived.size || credit < 0 ||
        (size_t)credit > WINDOW - stream->credit)
        return false;
    stream->credit += (size_t)credit;
    if (text_equal(message->op, "stream.stop")) {
        stop_waiting(stream);
        shutdown(stream->reader.fd, SHUT_RD);
        stream->sending = false;
    } else if (stream->taking && !stream->end_arrived) {
        if (data.size)
            buf_add(&stream->arrived, data.data, data.size);
        stream->end_arrived = text_equal(message->op, "stream.end");
        write_arrived(stream);
    }
    settle(stream);
    return true;
}

bool trunk_is_current(const struct trunk *trunk, struct error *err)
{
    return heartbeat_is_unbroken(trunk->heartbeat, err);
}

bool trunk_carries(const struct message *message)
{
    return text_starts_with(message->op, "stream.") || text_equal(message->op, "beat");
}

bool trunk_receive(struct trunk *trunk, const struct message *message, struct error *err)
{
    if (text_equal(message->op, "beat"))
        return heartbeat_receive(trunk->heartbeat, err);
    int64_t id = get_int(message->body, "stream", 0);
    struct stream *stream = NULL;
    HASH_FIND(hh, trunk->streams, &id, sizeof id, stream);
    /* Frames may still be under way for a stream that is gone. */
    if (!text_equal(message->op, "stream.open"))
        return !stream || apply(stream, message) ||
               fail_plain(err, E_PROTOCOL, "a stream went beyond its credit");
    if (stream || id <= 0 || id % 2 == trunk->next_id % 2)
        return fail_plain(err, E_PROTOCOL, "a stream has a number that is not free");
    accept_stream(trunk, id, get(message->body, "header"));
    return true;
}

struct trunk *trunk_open(struct ev_loop *loop, struct channel *channel, enum trunk_side side,
                         const struct trunk_handlers *handlers, void *context)
{
    struct trunk *trunk = NEW(struct trunk);
    *trunk = (struct trunk){.loop = loop,
                            .channel = channel,
                            .handlers = handlers,
                            .context = context,
                            .next_id = side};
    channel_throttle(channel, false);
    channel_when_drained(channel, on_drained, trunk);
    trunk->heartbeat =
        heartbeat_open(loop, channel, side == TRUNK_SERVER, handlers->silent, context);
    return trunk;
}

void trunk_close(struct trunk *trunk)
{
    if (!trunk)
        return;
    while (trunk->streams)
        stream_free(trunk, trunk->streams);
    channel_when_drained(trunk->channel, NULL, NULL);
    heartbeat_close(trunk->heartbeat);
    free(trunk);
}
