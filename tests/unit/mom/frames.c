#include "tests/unit/mom/frames.h"

void frame_begin_from(struct writer *out, const char *words)
{
    AUTO_STRINGS strings list = text_split(words, ' ');
    frame_begin(out, list.items[0]);
    for (size_t i = 1; i < list.count; i++) {
        char *value = list.items[i];
        const char *name = strsep(&value, "=");
        int64_t number = 0;
        if (text_to_int(value, &number))
            put_int(out, name, number);
        else if (text_equal(value, "true"))
            put_bool(out, name, true);
        else
            put_str(out, name, value);
    }
}

struct message *frame_finish(struct writer *out)
{
    struct error err;
    frame_end(out);
    struct message *message =
        message_decode(out->buf.data + WIRE_HEADER_SIZE, frame_body_size(out->buf.data), &err);
    writer_free(out);
    assert_non_null(message);
    return message;
}

struct message *message_from(const char *words)
{
    struct writer out = {0};
    frame_begin_from(&out, words);
    return frame_finish(&out);
}
