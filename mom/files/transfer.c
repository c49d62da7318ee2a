#include "mom/files/transfer.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/io.h"
#include "mom/shepherd/delivery.h"

enum {
    PIECE_SIZE = 64 << 10
};

static bool report_break(struct error *err)
{
    return fail_plain(err, E_NO_AGENT, "the connection broke");
}

bool transfer_say(int stream, struct writer *out, struct error *err)
{
    frame_end(out);
    return wire_send(stream, out, err) || report_break(err);
}

struct message *transfer_hear(int stream, struct error *err)
{
    struct message *message = wire_receive(stream, err);
    if (!message)
        report_break(err);
    else if (get_error(message->body, err))
        message_free(message);
    else
        return message;
    return NULL;
}

bool transfer_send(int stream, const char *path, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    AUTO_FREE char *piece = xmalloc(PIECE_SIZE);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    for (ssize_t count = 1; count > 0;) {
        count = fd < 0 ? -1 : read(fd, piece, PIECE_SIZE);
        if (count < 0)
            return fail_errno(err, "cannot read %s", path);
        frame_begin(&out, count ? "data" : "end");
        put_bytes(&out, "data", piece, (size_t)count);
        if (!transfer_say(stream, &out, err))
            return false;
    }
    return true;
}

struct inflow {
    int stream;
    struct error err;
};

static ssize_t read_piece(void *state, char *bytes, size_t size)
{
    struct inflow *inflow = state;
    AUTO_MESSAGE struct message *message = transfer_hear(inflow->stream, &inflow->err);
    if (!message)
        return -1;
    if (text_equal(message->op, "end"))
        return 0;
    struct bytes piece = get_bytes(message->body, "data");
    if (piece.size == 0 || piece.size > size) {
        error_set(&inflow->err, E_PROTOCOL, "", "a file arrived garbled");
        return -1;
    }
    memcpy(bytes, piece.data, piece.size);
    return (ssize_t)piece.size;
}

bool transfer_receive(int stream, const char *path, enum arrival how, struct error *err)
{
    struct inflow inflow = {.stream = stream};
    struct source source = {read_piece, &inflow};
    bool arrived = how == ARRIVAL_REPLACES
                       ? deliver_anew(source, path, err)
                       : deliver_from(source, how == ARRIVAL_IS_DROPPED ? "/dev/null" : path,
                                      how == ARRIVAL_APPENDS, err);
    if (inflow.err.code)
        *err = inflow.err;
    return arrived;
}
