#include "common/base/wire.h"

#include <errno.h>

#include "common/base/io.h"

struct decoded {
    struct message message;
    msgpack_unpacked unpacked;
    char bytes[];
};

/* What follows a marker byte: a length of `length_size` bytes, then `fixed_size` bytes, then
 * that length times `values_each` values, or that many bytes if `values_each` is 0. */
struct layout {
    uint8_t length_size, fixed_size, values_each;
};

/* For the markers 0xc0 to 0xdf. */
static const struct layout layouts[32] = {
    [0x04] = {1, 0, 0},  [0x05] = {2, 0, 0}, [0x06] = {4, 0, 0}, [0x07] = {1, 1, 0},
    [0x08] = {2, 1, 0},  [0x09] = {4, 1, 0}, [0x0a] = {0, 4, 0}, [0x0b] = {0, 8, 0},
    [0x0c] = {0, 1, 0},  [0x0d] = {0, 2, 0}, [0x0e] = {0, 4, 0}, [0x0f] = {0, 8, 0},
    [0x10] = {0, 1, 0},  [0x11] = {0, 2, 0}, [0x12] = {0, 4, 0}, [0x13] = {0, 8, 0},
    [0x14] = {0, 2, 0},  [0x15] = {0, 3, 0}, [0x16] = {0, 5, 0}, [0x17] = {0, 9, 0},
    [0x18] = {0, 17, 0}, [0x19] = {1, 0, 0}, [0x1a] = {2, 0, 0}, [0x1b] = {4, 0, 0},
    [0x1c] = {2, 0, 1},  [0x1d] = {4, 0, 1}, [0x1e] = {2, 0, 2}, [0x1f] = {4, 0, 2},
};

static uint64_t big_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Steps over one value, but not over the `*children` values that it contains. */
static bool skip_value(const uint8_t **cursor, const uint8_t *end, uint64_t *children)
{
    if (*cursor == end)
        return false;
    uint8_t marker = *(*cursor)++;
    struct layout layout = {0};
    uint64_t length = 0;
    if (marker >= 0x80 && marker <= 0x9f) {
        layout.values_each = marker <= 0x8f ? 2 : 1;
        length = marker & 0x0f;
    } else if (marker >= 0xa0 && marker <= 0xbf) {
        length = marker & 0x1f;
    } else if (marker >= 0xc0 && marker <= 0xdf) {
        layout = layouts[marker - 0xc0];
        if (layout.length_size > end - *cursor)
            return false;
        length = big_endian(*cursor, layout.length_size);
    }
    uint64_t size = layout.length_size + layout.fixed_size + (layout.values_each ? 0 : length);
    if (size > (uint64_t)(end - *cursor))
        return false;
    *cursor += size;
    *children = length * layout.values_each;
    return true;
}

/* msgpack-c allocates from a declared count, so the counts are proved before it sees them. */
static bool within_bounds(const uint8_t *cursor, size_t size, uint64_t *declared)
{
    const uint8_t *end = cursor + size;
    uint64_t left[WIRE_MAX_DEPTH + 1] = {1};
    size_t depth = 0;
    for (;;) {
        while (left[depth] == 0)
            if (depth-- == 0)
                return cursor == end;
        left[depth]--;
        uint64_t children = 0;
        if (!skip_value(&cursor, end, &children))
            return false;
        *declared += children;
        if (*declared > WIRE_MAX_VALUES || (children && depth == WIRE_MAX_DEPTH))
            return false;
        if (children)
            left[++depth] = children;
    }
}

/* Turns every text into a C string where it lies: the byte after it is a marker that has been
 * decoded already. False for a NUL in a text, or a key that is not a text. */
static bool terminate_texts(msgpack_object *value)
{
    if (value->type == MSGPACK_OBJECT_STR) {
        msgpack_object_str *text = &value->via.str;
        if (text->size == 0)
            text->ptr = "";
        else
            ((char *)text->ptr)[text->size] = '\0';
        return strlen(text->ptr) == text->size;
    }
    wire_each(item, as_list(value))
        if (!terminate_texts(item))
            return false;
    wire_each(pair, as_map(value))
        if (!as_str(&pair->key) || !terminate_texts(&pair->key) || !terminate_texts(&pair->val))
            return false;
    return true;
}

struct message *message_decode(const void *bytes, size_t size, struct error *err)
{
    uint64_t values = 0;
    if (size > WIRE_MAX_SIZE || !within_bounds(bytes, size, &values)) {
        error_set(err, E_PROTOCOL, "", "a message is malformed, too large or too deep");
        return NULL;
    }
    struct decoded *decoded = xmalloc(sizeof *decoded + size + 1);
    msgpack_object *body = &decoded->unpacked.data;
    memcpy(decoded->bytes, bytes, size);
    msgpack_unpacked_init(&decoded->unpacked);
    if (msgpack_unpack_next(&decoded->unpacked, decoded->bytes, size, NULL) !=
            MSGPACK_UNPACK_SUCCESS ||
        body->type != MSGPACK_OBJECT_MAP || !terminate_texts(body)) {
        error_set(err, E_PROTOCOL, "", "a message is malformed");
        message_free(&decoded->message);
        return NULL;
    }
    decoded->message = (struct message){.body = body,
                                        .op = get_text(body, "op"),
                                        .size = size,
                                        .footprint = size + values * sizeof *body};
    return &decoded->message;
}

void message_free(struct message *message)
{
    struct decoded *decoded = (struct decoded *)message;
    if (decoded)
        msgpack_unpacked_destroy(&decoded->unpacked);
    free(decoded);
}

void message_free_indirect(struct message **message)
{
    message_free(*message);
}

size_t frame_body_size(const char header[WIRE_HEADER_SIZE])
{
    return big_endian((const uint8_t *)header, WIRE_HEADER_SIZE);
}

struct message *frame_take(struct bytes *frames, struct error *err)
{
    err->code = E_NONE;
    size_t body = frames->size < WIRE_HEADER_SIZE ? 0 : frame_body_size(frames->data);
    size_t size = WIRE_HEADER_SIZE + body;
    struct message *message =
        size <= frames->size ? message_decode(frames->data + WIRE_HEADER_SIZE, body, err) : NULL;
    if (message)
        *frames = (struct bytes){frames->data + size, frames->size - size};
    return message;
}

const char *wire_key(const msgpack_object_kv *pair)
{
    return pair->key.via.str.ptr;
}

const wire_value *get(const wire_value *map, const char *key)
{
    wire_map pairs = as_map(map);
    wire_each(pair, pairs)
        if (*wire_key(pair) == *key && strcmp(wire_key(pair), key) == 0)
            return &pair->val;
    return NULL;
}

static bool is(const wire_value *value, msgpack_object_type type)
{
    return value && value->type == type;
}

const char *as_str(const wire_value *value)
{
    return is(value, MSGPACK_OBJECT_STR) ? value->via.str.ptr : NULL;
}

int64_t as_int(const wire_value *value, int64_t fallback)
{
    if (is(value, MSGPACK_OBJECT_NEGATIVE_INTEGER) ||
        (is(value, MSGPACK_OBJECT_POSITIVE_INTEGER) && value->via.u64 <= INT64_MAX))
        return value->via.i64;
    return fallback;
}

double as_float(const wire_value *value, double fallback)
{
    return is(value, MSGPACK_OBJECT_FLOAT64) ? value->via.f64 : fallback;
}

bool as_bool(const wire_value *value)
{
    return is(value, MSGPACK_OBJECT_BOOLEAN) && value->via.boolean;
}

bool as_time(const wire_value *value, int64_t *seconds)
{
    msgpack_timestamp time;
    if (!is(value, MSGPACK_OBJECT_EXT) || !msgpack_object_to_timestamp(value, &time))
        return false;
    *seconds = time.tv_sec;
    return true;
}

struct bytes as_bytes(const wire_value *value)
{
    if (!is(value, MSGPACK_OBJECT_BIN))
        return (struct bytes){0};
    return (struct bytes){value->via.bin.size ? value->via.bin.ptr : "", value->via.bin.size};
}

wire_list as_list(const wire_value *value)
{
    return is(value, MSGPACK_OBJECT_ARRAY) ? value->via.array : (wire_list){0};
}

wire_map as_map(const wire_value *value)
{
    return is(value, MSGPACK_OBJECT_MAP) ? value->via.map : (wire_map){0};
}

const char *get_text(const wire_value *map, const char *key)
{
    const char *text = get_str(map, key);
    return text ? text : "";
}

strings as_strings(const wire_value *value)
{
    strings list = {0};
    wire_each(item, as_list(value))
        if (as_str(item))
            vec_push(&list, xstrdup(as_str(item)));
    return list;
}

bool get_error(const wire_value *map, struct error *err)
{
    int64_t code = get_int(map, "error", E_NONE);
    if (code != E_NONE)
        error_set(err, (enum error_code)code, "", "%s", get_text(map, "text"));
    return code != E_NONE;
}

struct message *wire_receive(int fd, struct error *err)
{
    char header[WIRE_HEADER_SIZE];
    if (read_all(fd, header, sizeof header)) {
        size_t size = frame_body_size(header);
        if (size > WIRE_MAX_SIZE) {
            error_set(err, E_PROTOCOL, "", "a message is too large");
            return NULL;
        }
        AUTO_FREE char *body = xmalloc(size);
        if (read_all(fd, body, size))
            return message_decode(body, size, err);
    }
    error_set_errno(err, "cannot receive");
    return NULL;
}
