#include "common/tether.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/io.h"

enum {
    CHUNK_SIZE = 16 << 10,
    MAX_FRAME_SIZE = 2 * CHUNK_SIZE,
    WINDOW_SIZE = 128 << 10,
    STREAM_WATCH = TETHER_FILES,
};

static bool is_source(const struct tether *tether, int64_t file)
{
    return (file == STDIN_FILENO) == (tether->side == TETHER_CALLER);
}

static bool is_file(int64_t file)
{
    return file >= 0 && file < TETHER_FILES;
}

static bool would_block(ssize_t count)
{
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

static void drop_file(struct tether *tether, int64_t file)
{
    if (tether->side == TETHER_PROCESS)
        close_indirect(&tether->files[file]);
    tether->files[file] = -1;
}

static void detach(struct tether *tether)
{
    close_indirect(&tether->stream);
    tether->stream = -1;
    buf_free(&tether->in);
    buf_free(&tether->out);
}

void tether_free(struct tether *tether)
{
    detach(tether);
    for (int file = 0; file < TETHER_FILES; file++)
        drop_file(tether, file);
    vec_each(message, &tether->arrived)
        message_free(*message);
    vec_free(&tether->arrived);
    buf_free(&tether->kept);
}

/* Sending */

void tether_note(struct tether *tether, const struct writer *frame)
{
    if (tether->stream >= 0)
        buf_add(&tether->out, frame->buf.data, frame->buf.size);
}

static void note_number(struct tether *tether, const char *op, const char *key, int64_t number)
{
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, op);
    put_int(&out, key, number);
    frame_end(&out);
    tether_note(tether, &out);
}

/* Ends the frame that is open in `out`. */
static void send_in_turn(struct tether *tether, struct writer *out)
{
    put_int(out, "number", tether->sent++);
    frame_end(out);
    buf_add(&tether->kept, out->buf.data, out->buf.size);
    tether_note(tether, out);
}

void tether_send_exit(struct tether *tether, int64_t status, const char *text)
{
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, "exit");
    put_int(&out, "status", status);
    put_str(&out, "text", text);
    send_in_turn(tether, &out);
}

/* An error is an end too: that is how a terminal says so. */
static void read_source(struct tether *tether, int file)
{
    char bytes[CHUNK_SIZE];
    ssize_t count = read(tether->files[file], bytes, sizeof bytes);
    if (would_block(count))
        return;
    AUTO_WRITER struct writer out = {0};
    frame_begin(&out, "data");
    put_int(&out, "file", file);
    put_bytes(&out, "data", bytes, count > 0 ? (size_t)count : 0);
    send_in_turn(tether, &out);
    if (count <= 0)
        drop_file(tether, file);
}

/* A broken stream swallows it all. What came before the break is still to be read. */
static void flush(struct tether *tether)
{
    ssize_t count =
        tether->out.size ? write(tether->stream, tether->out.data, tether->out.size) : 0;
    if (count && !would_block(count))
        buf_drop_front(&tether->out, count > 0 ? (size_t)count : tether->out.size);
}

void tether_attach(struct tether *tether, int stream)
{
    detach(tether);
    fcntl(stream, F_SETFL, O_NONBLOCK);
    tether->stream = stream;
    note_number(tether, "passed", "count", tether->passed);
    buf_add(&tether->out, buf_text(&tether->kept), tether->kept.size);
}

/* Receiving */

static void forget_passed(struct tether *tether, int64_t count)
{
    size_t size = 0;
    for (; tether->confirmed < count && tether->confirmed < tether->sent; tether->confirmed++)
        size += WIRE_HEADER_SIZE + frame_body_size(tether->kept.data + size);
    buf_drop_front(&tether->kept, size);
}

/* Takes the message. */
static void receive(struct tether *tether, struct message *message)
{
    int64_t number = get_int(message->body, "number", -1);
    int64_t file = get_int(message->body, "file", -1);
    if (number == tether->passed + (int64_t)tether->arrived.count) {
        vec_push(&tether->arrived, message);
        tether->arrived_size += message->size;
        return;
    }
    if (text_equal(message->op, "passed")) {
        tether->greeted = true;
        forget_passed(tether, get_int(message->body, "count", 0));
    } else if (text_equal(message->op, "unread")) {
        if (is_file(file) && is_source(tether, file))
            drop_file(tether, file);
    } else if (number < 0) {
        tether->hear(tether->context, message);
    }
    message_free(message);
}

/* False if the stream has ended, or the other end breaks the rules. */
static bool read_stream(struct tether *tether)
{
    struct buf *in = &tether->in;
    ssize_t count = read(tether->stream, buf_reserve(in, MAX_FRAME_SIZE), MAX_FRAME_SIZE);
    if (count <= 0)
        return would_block(count);
    buf_resize(in, in->size + (size_t)count);
    size_t used = 0;
    while (in->size - used >= WIRE_HEADER_SIZE) {
        struct error err;
        size_t size = frame_body_size(in->data + used), body = used + WIRE_HEADER_SIZE;
        if (size > MAX_FRAME_SIZE || tether->arrived_size > (size_t)2 * WINDOW_SIZE)
            return false;
        if (in->size - body < size)
            break;
        struct message *message = message_decode(in->data + body, size, &err);
        if (!message)
            return false;
        receive(tether, message);
        used = body + size;
    }
    buf_drop_front(in, used);
    return true;
}

/* False if the rest has to wait. */
static bool write_sink(struct tether *tether, const wire_value *frame)
{
    int64_t file = get_int(frame, "file", -1);
    struct bytes data = get_bytes(frame, "data");
    if (!is_file(file) || is_source(tether, file))
        return true;
    ssize_t count = data.size ? write(tether->files[file], data.data + tether->written,
                                      data.size - tether->written)
                              : 0;
    if (would_block(count))
        return false;
    if (count < 0)
        note_number(tether, "unread", "file", file);
    if (count <= 0) {
        drop_file(tether, file);
        return true;
    }
    tether->written += (size_t)count;
    return tether->written == data.size;
}

static void pass_on(struct tether *tether)
{
    int64_t before = tether->passed;
    while (tether->arrived.count) {
        struct message *message = tether->arrived.items[0];
        if (!text_equal(message->op, "data"))
            tether->hear(tether->context, message);
        else if (!write_sink(tether, message->body))
            break;
        vec_remove(&tether->arrived, 0);
        tether->arrived_size -= message->size;
        tether->written = 0;
        tether->passed++;
        message_free(message);
    }
    if (tether->passed > before)
        note_number(tether, "passed", "count", tether->passed);
}

/* Waiting */

void tether_watch(const struct tether *tether, struct pollfd watches[TETHER_WATCHES])
{
    int64_t blocked =
        tether->arrived.count ? get_int(tether->arrived.items[0]->body, "file", -1) : -1;
    for (int file = 0; file < TETHER_FILES; file++) {
        bool source = is_source(tether, file);
        bool wanted = source ? tether->kept.size < WINDOW_SIZE : file == blocked;
        watches[file] =
            (struct pollfd){wanted ? tether->files[file] : -1, source ? POLLIN : POLLOUT, 0};
    }
    /* An end that sends and never listens is not listened to either. */
    bool listening = tether->out.size < (size_t)4 * WINDOW_SIZE;
    watches[STREAM_WATCH] = (struct pollfd){
        tether->stream, (short)((listening ? POLLIN : 0) | (tether->out.size ? POLLOUT : 0)), 0};
}

void tether_step(struct tether *tether, const struct pollfd watches[TETHER_WATCHES])
{
    for (int file = 0; file < TETHER_FILES; file++)
        if (watches[file].revents && is_source(tether, file) && tether->files[file] >= 0)
            read_source(tether, file);
    if (tether->stream >= 0 && watches[STREAM_WATCH].revents & ~POLLOUT && !read_stream(tether))
        detach(tether);
    pass_on(tether);
    flush(tether);
}

bool tether_has_read_all(const struct tether *tether)
{
    for (int file = 0; file < TETHER_FILES; file++)
        if (is_source(tether, file) && tether->files[file] >= 0)
            return false;
    return true;
}

bool tether_is_confirmed(const struct tether *tether)
{
    return tether->confirmed == tether->sent;
}
