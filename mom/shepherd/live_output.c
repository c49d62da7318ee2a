#include "mom/shepherd/live_output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/files/disk.h"
#include "mom/job/output.h"
#include "mom/owner/subprocess.h"

enum {
    MAX_PEEK_SIZE = 1 << 20
};

struct output_request {
    const struct job *job;
    const wire_value *order;
};

struct peek {
    struct agent_link *link;
    struct call call;
};

/* Only a regular file is opened: reading a pipe or a device would take from its real reader. */
static bool read_part(const char *path, int64_t offset, struct buf *data, struct error *err)
{
    if (is_special_file(path))
        return true;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    ssize_t count =
        fd < 0 ? -1 : pread(fd, buf_reserve(data, MAX_PEEK_SIZE), MAX_PEEK_SIZE, offset);
    if (count < 0)
        return errno == ENOENT || fail_errno(err, "cannot read %s", path);
    buf_resize(data, (size_t)count);
    return true;
}

static void peek_as_owner(const void *task)
{
    const struct output_request *request = task;
    struct peek_order order = READ(peek_order, request->order);
    enum stream_id id = text_equal(order.stream, "e") ? STREAM_ERROR : STREAM_OUTPUT;
    AUTO_BUF struct buf data = {0};
    AUTO_WRITER struct writer out = {0};
    struct error err;
    if (read_part(request->job->streams[id].path, order.offset, &data, &err))
        BEGIN_MESSAGE(&out, peek_answer, {order.call, {data.data, data.size}});
    else
        put_error(BEGIN_MESSAGE(&out, answer_message, {order.call}), &err);
    subprocess_reply(&out);
}

static void on_peeked(void *context, const struct message *reply)
{
    AUTO_FREE struct peek *peek = context;
    AUTO_WRITER struct writer out = {0};
    if (reply && IS_MESSAGE(reply, peek_answer))
        put_frame_copy(&out, reply);
    else
        PUT_MESSAGE(&out, peek_answer, {.call = peek->call});
    agent_link_send(peek->link, &out);
}

void live_output_peek(struct ev_loop *loop, const struct job *job, const wire_value *order,
                      struct agent_link *link)
{
    struct output_request request = {job, order};
    struct peek *peek = NEW(struct peek);
    *peek = (struct peek){link, READ(call, order)};
    struct subprocess subprocess = {
        .work = peek_as_owner, .done = on_peeked, .task = &request, .context = peek};
    if (!job || subprocess_start(loop, &job->owner, subprocess) < 0)
        on_peeked(peek, NULL);
}

static void add_message_as_owner(const void *task)
{
    const struct output_request *request = task;
    struct message_order order = READ(message_order, request->order);
    const char *written = NULL;
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        const char *path = request->job->streams[id].path;
        if (stream_is_among(id, order.streams) && !text_equal(path, written)) {
            output_add_line(request->job, id, order.message);
            written = path;
        }
    }
}

void live_output_message(struct ev_loop *loop, const struct job *job, const wire_value *order)
{
    struct output_request request = {job, order};
    struct subprocess subprocess = {.work = add_message_as_owner, .task = &request};
    if (subprocess_start(loop, &job->owner, subprocess) < 0)
        log_line("job %s: cannot pass a message on: %s", job->order->id, strerror(errno));
}
