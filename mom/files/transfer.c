#include "mom/files/transfer.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/base/io.h"
#include "mom/files/disk.h"

enum {
    PIECE_SIZE = 64 << 10
};

static bool report_break(struct error *err)
{
    return fail_plain(err, E_NO_AGENT, "the connection broke");
}

bool transfer_say(int stream, const struct schema *schema, const void *value, struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    frame_end(schema_begin(&out, schema, value));
    return wire_send(stream, &out, err) || report_break(err);
}

bool transfer_conclude(int stream, struct transfer_done done, const struct error *failure)
{
    AUTO_WRITER struct writer out = {0};
    struct error err;
    BEGIN_MESSAGE(&out, transfer_done, done);
    if (failure)
        put_error(&out, failure);
    frame_end(&out);
    return wire_send(stream, &out, &err);
}

struct message *transfer_hear(int stream, struct error *err)
{
    struct message *message = wire_receive(stream, err);
    if (!message)
        report_break(err);
    else if (get_error(message->body, err) ||
             !CHECK_AMONG(message, err, SCHEMA(file_data), SCHEMA(output_offset),
                          SCHEMA(trees_opening), SCHEMA(tree_file), SCHEMA(tree_link),
                          SCHEMA(tree_enter), SCHEMA(tree_leave), SCHEMA(transfer_done)))
        message_free(message);
    else
        return message;
    return NULL;
}

struct message *transfer_hear_answer(int stream, bool sent, struct error *err)
{
    return sent || err->code == E_NO_AGENT ? transfer_hear(stream, err) : NULL;
}

bool transfer_send(int stream, const char *path, struct error *err)
{
    AUTO_FREE char *piece = xmalloc(PIECE_SIZE);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    for (ssize_t count; (count = fd < 0 ? -1 : read(fd, piece, PIECE_SIZE));) {
        if (count < 0)
            return fail_errno(err, "cannot read %s", path);
        if (!TRANSFER_SAY(stream, err, file_data, {{piece, (size_t)count}}))
            return false;
    }
    return TRANSFER_SAY(stream, err, file_end, {});
}

bool transfer_receive(int stream, int fd, const char *path, struct error *err)
{
    while (fd >= 0) {
        AUTO_MESSAGE struct message *message = transfer_hear(stream, err);
        if (!message || IS_MESSAGE(message, file_end))
            return message != NULL;
        struct bytes piece = READ(file_data, message->body).data;
        if (piece.size == 0)
            return fail_plain(err, E_PROTOCOL, "a file arrived garbled");
        if (!write_patiently(fd, piece.data, piece.size))
            break;
    }
    return fail_errno(err, "cannot write %s", path);
}
