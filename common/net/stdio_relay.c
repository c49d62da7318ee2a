#include "common/net/stdio_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"

enum {
    CHUNK_SIZE = 16 << 10,
    MAX_FRAME_SIZE = 2 * CHUNK_SIZE,
    WINDOW_SIZE = 128 << 10,
    STREAM_WATCH = STDIO_RELAY_FILES,
};

static bool is_source(const struct stdio_relay *relay, int64_t file)
{
    return (file == STDIN_FILENO) == (relay->side == STDIO_RELAY_CALLER);
}

static bool is_file(int64_t file)
{
    return file >= 0 && file < STDIO_RELAY_FILES;
}

static bool would_block(ssize_t count)
{
    return count < 0 && (errno == EAGAIN || errno == EINTR);
}

static void drop_file(struct stdio_relay *relay, int64_t file)
{
    if (relay->side == STDIO_RELAY_PROCESS)
        close_indirect(&relay->files[file]);
    relay->files[file] = -1;
}

static void detach(struct stdio_relay *relay)
{
    close_indirect(&relay->stream);
    relay->stream = -1;
    buf_free(&relay->in);
    buf_free(&relay->out);
}

void stdio_relay_free(struct stdio_relay *relay)
{
    detach(relay);
    for (int file = 0; file < STDIO_RELAY_FILES; file++)
        drop_file(relay, file);
    vec_each(message, &relay->arrived)
        message_free(*message);
    vec_free(&relay->arrived);
    buf_free(&relay->kept);
}

/* Sending */

void stdio_relay_note(struct stdio_relay *relay, const struct schema *schema, const void *value)
{
    AUTO_WRITER struct writer out = {0};
    frame_end(schema_begin(&out, schema, value));
    if (relay->stream >= 0)
        buf_add(&relay->out, out.buf.data, out.buf.size);
}

/* Ends the frame that is open in `out`, which has the number `sent`. */
static void send_in_turn(struct stdio_relay *relay, struct writer *out)
{
    frame_end(out);
    relay->sent++;
    buf_add(&relay->kept, out->buf.data, out->buf.size);
    if (relay->stream >= 0)
        buf_add(&relay->out, out->buf.data, out->buf.size);
}

void stdio_relay_send_exit(struct stdio_relay *relay, int64_t status, const char *text)
{
    AUTO_WRITER struct writer out = {0};
    send_in_turn(relay, BEGIN_MESSAGE(&out, stdio_exit, {{GIVEN(relay->sent)}, status, text}));
}

/* An error is an end too: that is how a terminal says so. */
static void read_source(struct stdio_relay *relay, int file)
{
    char bytes[CHUNK_SIZE];
    ssize_t count = read(relay->files[file], bytes, sizeof bytes);
    if (would_block(count))
        return;
    AUTO_WRITER struct writer out = {0};
    struct bytes data = {bytes, count > 0 ? (size_t)count : 0};
    send_in_turn(relay, BEGIN_MESSAGE(&out, stdio_data, {{GIVEN(relay->sent)}, file, data}));
    if (count <= 0)
        drop_file(relay, file);
}

/* A broken stream swallows it all. What came before the break is still to be read. */
static void flush(struct stdio_relay *relay)
{
    ssize_t count = relay->out.size ? write(relay->stream, relay->out.data, relay->out.size) : 0;
    if (count && !would_block(count))
        buf_drop_front(&relay->out, count > 0 ? (size_t)count : relay->out.size);
}

void stdio_relay_attach(struct stdio_relay *relay, int stream)
{
    detach(relay);
    fcntl(stream, F_SETFL, O_NONBLOCK);
    relay->stream = stream;
    STDIO_RELAY_NOTE(relay, stdio_passed, {relay->passed});
    buf_add(&relay->out, buf_text(&relay->kept), relay->kept.size);
}

/* Receiving */

static void forget_passed(struct stdio_relay *relay, int64_t count)
{
    size_t size = 0;
    for (; relay->confirmed < count && relay->confirmed < relay->sent; relay->confirmed++)
        size += WIRE_HEADER_SIZE + frame_body_size(relay->kept.data + size);
    buf_drop_front(&relay->kept, size);
}

/* Takes the message. */
static void receive(struct stdio_relay *relay, struct message *message)
{
    struct maybe_int number = READ(stdio_turn, message->body).number;
    if (number.given && number.value == relay->passed + (int64_t)relay->arrived.count) {
        vec_push(&relay->arrived, message);
        relay->arrived_size += message->size;
        return;
    }
    if (IS_MESSAGE(message, stdio_passed)) {
        relay->greeted = true;
        forget_passed(relay, READ(stdio_passed, message->body).count);
    } else if (IS_MESSAGE(message, stdio_unread)) {
        int64_t file = READ(stdio_unread, message->body).file;
        if (is_file(file) && is_source(relay, file))
            drop_file(relay, file);
    } else if (!number.given) {
        relay->hear(relay->context, message);
    }
    message_free(message);
}

static bool is_sound(const struct message *message)
{
    struct error err;
    return CHECK_AMONG(message, &err, SCHEMA(stdio_data), SCHEMA(stdio_passed), SCHEMA(stdio_exit),
                       SCHEMA(stdio_unread), SCHEMA(stdio_signal), SCHEMA(stdio_resize));
}

/* False if the stream has ended, or the other end breaks the rules. */
static bool read_stream(struct stdio_relay *relay)
{
    struct buf *in = &relay->in;
    ssize_t count = read(relay->stream, buf_reserve(in, MAX_FRAME_SIZE), MAX_FRAME_SIZE);
    if (count <= 0)
        return would_block(count);
    buf_resize(in, in->size + (size_t)count);
    struct bytes rest = {in->data, in->size};
    while (rest.size >= WIRE_HEADER_SIZE) {
        struct error err;
        if (frame_body_size(rest.data) > MAX_FRAME_SIZE ||
            relay->arrived_size > (size_t)2 * WINDOW_SIZE)
            return false;
        struct message *message = frame_take(&rest, &err);
        if (!message && err.code == E_NONE)
            break;
        if (!message || !is_sound(message)) {
            message_free(message);
            return false;
        }
        receive(relay, message);
    }
    buf_drop_front(in, in->size - rest.size);
    return true;
}

/* False if the rest has to wait. */
static bool write_sink(struct stdio_relay *relay, struct stdio_data frame)
{
    int64_t file = frame.file;
    struct bytes data = frame.data;
    if (!is_file(file) || is_source(relay, file))
        return true;
    ssize_t count = data.size ? write(relay->files[file], data.data + relay->written,
                                      data.size - relay->written)
                              : 0;
    if (would_block(count))
        return false;
    if (count < 0)
        STDIO_RELAY_NOTE(relay, stdio_unread, {file});
    if (count <= 0) {
        drop_file(relay, file);
        return true;
    }
    relay->written += (size_t)count;
    return relay->written == data.size;
}

static void pass_on(struct stdio_relay *relay)
{
    int64_t before = relay->passed;
    while (relay->arrived.count) {
        struct message *message = relay->arrived.items[0];
        if (!IS_MESSAGE(message, stdio_data))
            relay->hear(relay->context, message);
        else if (!write_sink(relay, READ(stdio_data, message->body)))
            break;
        vec_remove(&relay->arrived, 0);
        relay->arrived_size -= message->size;
        relay->written = 0;
        relay->passed++;
        message_free(message);
    }
    if (relay->passed > before)
        STDIO_RELAY_NOTE(relay, stdio_passed, {relay->passed});
}

/* Waiting */

void stdio_relay_watch(const struct stdio_relay *relay, struct pollfd watches[STDIO_RELAY_WATCHES])
{
    int64_t blocked =
        relay->arrived.count ? READ(stdio_data, relay->arrived.items[0]->body).file : -1;
    for (int file = 0; file < STDIO_RELAY_FILES; file++) {
        bool source = is_source(relay, file);
        bool wanted = source ? relay->kept.size < WINDOW_SIZE : file == blocked;
        watches[file] =
            (struct pollfd){wanted ? relay->files[file] : -1, source ? POLLIN : POLLOUT, 0};
    }
    /* An end that sends and never listens is not listened to either. */
    bool listening = relay->out.size < (size_t)4 * WINDOW_SIZE;
    watches[STREAM_WATCH] = (struct pollfd){
        relay->stream, (short)((listening ? POLLIN : 0) | (relay->out.size ? POLLOUT : 0)), 0};
}

void stdio_relay_step(struct stdio_relay *relay, const struct pollfd watches[STDIO_RELAY_WATCHES])
{
    for (int file = 0; file < STDIO_RELAY_FILES; file++)
        if (watches[file].revents && is_source(relay, file) && relay->files[file] >= 0)
            read_source(relay, file);
    if (relay->stream >= 0 && watches[STREAM_WATCH].revents & ~POLLOUT && !read_stream(relay))
        detach(relay);
    pass_on(relay);
    flush(relay);
}

bool stdio_relay_has_read_all(const struct stdio_relay *relay)
{
    for (int file = 0; file < STDIO_RELAY_FILES; file++)
        if (is_source(relay, file) && relay->files[file] >= 0)
            return false;
    return true;
}

bool stdio_relay_is_confirmed(const struct stdio_relay *relay)
{
    return relay->confirmed == relay->sent;
}
