#include "mom/shepherd/live_output.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "common/io.h"
#include "mom/shepherd/delivery.h"
#include "mom/shepherd/errand.h"

enum {
    MAX_PEEK_SIZE = 1 << 20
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

void live_output_peek(const void *task)
{
    const struct output_request *request = task;
    enum stream_id id =
        text_equal(get_str(request->order, "stream"), "e") ? STREAM_ERROR : STREAM_OUTPUT;
    AUTO_BUF struct buf data = {0};
    AUTO_WRITER struct writer out = {0};
    struct error err;
    frame_begin(&out, "answer");
    put_value(&out, "ask", get(request->order, "ask"));
    if (read_part(request->job->streams[id].path, get_int(request->order, "offset", 0), &data,
                  &err))
        put_bytes(&out, "data", buf_text(&data), data.size);
    else
        put_error(&out, &err);
    errand_reply(&out);
}

void live_output_add_line(const struct job *job, enum stream_id id, const char *text)
{
    size_t size = strlen(text);
    AUTO_FREE char *line = xasprintf("%s%s", text, size && text[size - 1] == '\n' ? "" : "\n");
    AUTO_CLOSE int fd = open(job->streams[id].path, O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY);
    write_all(fd, line, strlen(line));
}

void live_output_message(const void *task)
{
    const struct output_request *request = task;
    const char *written = NULL;
    for (enum stream_id id = 0; id < STREAM_COUNT; id++) {
        const char *path = request->job->streams[id].path;
        if (strchr(get_text(request->order, "streams"), stream_letter(id)) &&
            !text_equal(path, written)) {
            live_output_add_line(request->job, id, get_text(request->order, "message"));
            written = path;
        }
    }
}
