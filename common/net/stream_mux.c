#include "common/net/stream_mux.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <uthash.h>
#include <utlist.h>

#include "common/base/table.h"
#include "common/net/heartbeat.h"
#include "common/proto/streams.h"

enum {
    WINDOW = 256 << 10,
    PIECE_SIZE = 32 << 10,
};

struct stream {
    int64_t id;
    struct stream_mux *mux;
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

struct stream_mux {
    struct ev_loop *loop;
    struct channel *channel;
    const struct stream_mux_handlers *handlers;
    void *context;
    struct stream *streams, *waiting;
    int64_t next_id;
    struct heartbeat *heartbeat;
};

static void stop_waiting(struct stream *stream)
{
    if (stream->prev)
        DL_DELETE(stream->mux->waiting, stream);
    stream->prev = NULL;
}

static void stream_free(struct stream_mux *mux, struct stream *stream)
{
    stop_waiting(stream);
    ev_io_stop(mux->loop, &stream->reader);
    ev_io_stop(mux->loop, &stream->writer);
    close(stream->reader.fd);
    if (stream->tally)
        --*stream->tally;
    HASH_DEL(mux->streams, stream);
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
    struct ev_loop *loop = stream->mux->loop;
    watch_if(loop, &stream->reader, stream->sending && stream->credit && !stream->prev);
    watch_if(loop, &stream->writer, stream->arrived.size > 0);
    if (!stream->sending && !stream->taking)
        stream_free(stream->mux, stream);
}

static void stop_taking(struct stream *stream)
{
    if (stream->taking)
        CHANNEL_SAY(stream->mux->channel, stream_stop, {{stream->id}});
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
        CHANNEL_SAY(stream->mux->channel, stream_data, {{stream->id}, {piece, (size_t)count}});
    } else if (count == 0 || (errno != EAGAIN && errno != EINTR)) {
        stream->sending = false;
        CHANNEL_SAY(stream->mux->channel, stream_end, {{stream->id}});
        /* Closed, and not just shut for writing. */
        if (poll(&state, 1, 0) == 1)
            stop_taking(stream);
    }
}

static void on_readable(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct stream *stream = watcher->data;
    if (channel_unsent(stream->mux->channel))
        DL_APPEND(stream->mux->waiting, stream);
    else
        send_piece(stream);
    settle(stream);
}

static void on_drained(void *context)
{
    struct stream_mux *mux = context;
    while (mux->waiting && !channel_unsent(mux->channel)) {
        struct stream *stream = mux->waiting;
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
        CHANNEL_SAY(stream->mux->channel, stream_credit, {{stream->id}, (int64_t)stream->owed});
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

static void stream_create(struct stream_mux *mux, int64_t id, int fd, size_t *tally)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .id = id, .mux = mux, .tally = tally, .sending = true, .credit = WINDOW, .taking = true};
    if (tally)
        ++*tally;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    ev_io_init(&stream->reader, on_readable, fd, EV_READ);
    ev_io_init(&stream->writer, on_writable, fd, EV_WRITE);
    stream->reader.data = stream->writer.data = stream;
    HASH_ADD(hh, mux->streams, id, sizeof id, stream);
    ev_io_start(mux->loop, &stream->reader);
}

void stream_mux_add(struct stream_mux *mux, int fd, struct bytes header, size_t *tally)
{
    AUTO_WRITER struct writer out = {0};
    BEGIN_MESSAGE(&out, stream_open, {.of = {mux->next_id}});
    put_encoded(&out, KEY(stream_open, header), header);
    frame_end(&out);
    channel_send(mux->channel, writer_bytes(&out));
    stream_create(mux, mux->next_id, fd, tally);
    mux->next_id += 2;
}

static void accept_stream(struct stream_mux *mux, int64_t id, const wire_value *header)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        CHANNEL_SAY(mux->channel, stream_end, {{id}});
        CHANNEL_SAY(mux->channel, stream_stop, {{id}});
        return;
    }
    stream_create(mux, id, ends[0], NULL);
    mux->handlers->stream(mux->context, ends[1], header);
}

/* False if it was not allowed. */
static bool apply(struct stream *stream, const struct message *message)
{
    struct bytes data = READ(stream_data, message->body).data;
    int64_t credit = READ(stream_credit, message->body).size;
    if (data.size > WINDOW - stream->owed - stream->arrived.size || credit < 0 ||
        (size_t)credit > WINDOW - stream->credit)
        return false;
    stream->credit += (size_t)credit;
    if (IS_MESSAGE(message, stream_stop)) {
        stop_waiting(stream);
        shutdown(stream->reader.fd, SHUT_RD);
        stream->sending = false;
    } else if (stream->taking && !stream->end_arrived) {
        if (data.size)
            buf_add(&stream->arrived, data.data, data.size);
        stream->end_arrived = IS_MESSAGE(message, stream_end);
        write_arrived(stream);
    }
    settle(stream);
    return true;
}

bool stream_mux_is_current(const struct stream_mux *mux, struct error *err)
{
    return heartbeat_is_unbroken(mux->heartbeat, err);
}

bool stream_mux_carries(const struct message *message)
{
    return text_starts_with(message->op, "stream.") || IS_MESSAGE(message, beat_message);
}

bool stream_mux_receive(struct stream_mux *mux, const struct message *message, struct error *err)
{
    if (IS_MESSAGE(message, beat_message))
        return heartbeat_receive(mux->heartbeat, err);
    if (!CHECK_AMONG(message, err, SCHEMA(stream_data), SCHEMA(stream_credit), SCHEMA(stream_open),
                     SCHEMA(stream_end), SCHEMA(stream_stop)))
        return false;
    int64_t id = READ(stream_frame, message->body).stream;
    struct stream *stream = table_find_key(mux->streams, id);
    /* Frames may still be under way for a stream that is gone. */
    if (!IS_MESSAGE(message, stream_open))
        return !stream || apply(stream, message) ||
               fail_plain(err, E_PROTOCOL, "a stream went beyond its credit");
    if (stream || id <= 0 || id % 2 == mux->next_id % 2)
        return fail_plain(err, E_PROTOCOL, "a stream has a number that is not free");
    accept_stream(mux, id, READ(stream_open, message->body).header);
    return true;
}

struct stream_mux *stream_mux_open(struct ev_loop *loop, struct channel *channel,
                                   enum stream_mux_side side,
                                   const struct stream_mux_handlers *handlers, void *context)
{
    struct stream_mux *mux = NEW(struct stream_mux);
    *mux = (struct stream_mux){.loop = loop,
                               .channel = channel,
                               .handlers = handlers,
                               .context = context,
                               .next_id = side};
    channel_throttle(channel, false);
    channel_when_drained(channel, on_drained, mux);
    mux->heartbeat =
        heartbeat_open(loop, channel, side == STREAM_MUX_SERVER, handlers->silent, context);
    return mux;
}

void stream_mux_close(struct stream_mux *mux)
{
    if (!mux)
        return;
    while (mux->streams)
        stream_free(mux, mux->streams);
    channel_when_drained(mux->channel, NULL, NULL);
    heartbeat_close(mux->heartbeat);
    free(mux);
}
