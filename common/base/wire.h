/* The one codec, for messages between processes and for stored records: MessagePack maps with
 * text keys. A frame is a 4-byte big-endian length and a map whose "op" names the message.
 * Readers skip what they do not know, and get a harmless default for what is missing or of the
 * wrong type. docs/protocol.md lists the messages. */
#pragma once

#include <msgpack.h>
#include <stdbool.h>
#include <stdint.h>

#include "common/base/buf.h"
#include "common/base/error.h"
#include "common/base/text.h"

enum {
    WIRE_VERSION = 1,
    WIRE_HEADER_SIZE = 4,
    WIRE_MAX_SIZE = 32 << 20,
    WIRE_MAX_DEPTH = 16,
    WIRE_MAX_VALUES = 2 << 20,
};

struct bytes {
    const char *data;
    size_t size;
};

/* Writing. Zeroed is empty. A writer may gather many frames, to be sent together. */

struct writer {
    struct buf buf;
    size_t frame_at;
    size_t depth;
    struct {
        size_t at;
        uint32_t count;
    } open[WIRE_MAX_DEPTH];
};

#define AUTO_WRITER __attribute__((cleanup(writer_free)))

void writer_free(struct writer *out);
void writer_clear(struct writer *out);
struct bytes writer_bytes(const struct writer *out);

void frame_begin(struct writer *out, const char *op);
void frame_end(struct writer *out);

/* `key` is NULL inside a list, and for the outermost map of a record. */
void put_map(struct writer *out, const char *key);
void put_list(struct writer *out, const char *key);
void put_end(struct writer *out);

/* Any bytes but NUL. A NULL text writes nothing at all. */
void put_str(struct writer *out, const char *key, const char *text);
void put_strings(struct writer *out, const char *key, const strings *list);
void put_bytes(struct writer *out, const char *key, const void *bytes, size_t size);
void put_int(struct writer *out, const char *key, int64_t number);
void put_float(struct writer *out, const char *key, double number);
void put_bool(struct writer *out, const char *key, bool flag);
void put_nil(struct writer *out, const char *key);

/* A MessagePack timestamp, so that a command can print it in its user's time zone. */
void put_time(struct writer *out, const char *key, int64_t seconds);

/* Copies a value that was read. NULL writes nothing. */
void put_value(struct writer *out, const char *key, const msgpack_object *value);

/* Copies one whole value that another writer encoded. */
void put_encoded(struct writer *out, const char *key, struct bytes encoded);

/* The fields "error" and "text". */
void put_error(struct writer *out, const struct error *err);

/* Reading. Everything that a getter returns lives as long as its message. */

typedef msgpack_object wire_value;
typedef msgpack_object_array wire_list; /* .size, .ptr */
typedef msgpack_object_map wire_map;    /* .size, .ptr[i].val, and wire_key(&.ptr[i]) */

struct message {
    const wire_value *body; /* a map */
    const char *op;         /* "" if it has none */
    size_t size;            /* as it arrived */
    size_t footprint;       /* in memory, which many small values make far larger */
};

#define AUTO_MESSAGE __attribute__((cleanup(message_free_indirect)))

/* Decodes one map, without a frame's header. NULL if it is malformed or past a bound. */
struct message *message_decode(const void *bytes, size_t size, struct error *err);
void message_free(struct message *message);
void message_free_indirect(struct message **message);

/* The size of the body that a header announces. */
size_t frame_body_size(const char header[WIRE_HEADER_SIZE]);

/* Decodes the first of `frames`, and drops it from them. NULL if it is malformed, or with the error
 * E_NONE if it is not whole. */
struct message *frame_take(struct bytes *frames, struct error *err);

/* Declares `item`, a pointer to each value of a wire_list or each pair of a wire_map. */
#define wire_each(item, sequence)                                                                  \
    for (__typeof__((sequence).ptr)(item) = (sequence).ptr,                                        \
        item##_end = (item) ? (item) + (sequence).size : NULL;                                     \
         (item) != item##_end; (item)++)

const char *wire_key(const msgpack_object_kv *pair);

/* `map` may be NULL, or not a map. */
const wire_value *get(const wire_value *map, const char *key);

/* `value` may be NULL. */
const char *as_str(const wire_value *value);
int64_t as_int(const wire_value *value, int64_t fallback);
double as_float(const wire_value *value, double fallback);
bool as_bool(const wire_value *value);
bool as_time(const wire_value *value, int64_t *seconds);
struct bytes as_bytes(const wire_value *value); /* .data is NULL if missing */
wire_list as_list(const wire_value *value);
wire_map as_map(const wire_value *value);

#define get_str(map, key) as_str(get(map, key))
#define get_int(map, key, fallback) as_int(get(map, key), fallback)
#define get_bool(map, key) as_bool(get(map, key))
#define get_bytes(map, key) as_bytes(get(map, key))
#define get_list(map, key) as_list(get(map, key))
#define get_map(map, key) as_map(get(map, key))

/* "" if missing. */
const char *get_text(const wire_value *map, const char *key);

/* A copy of the texts in a list. */
strings as_strings(const wire_value *value);
#define get_strings(map, key) as_strings(get(map, key))

/* True, with `err` filled, if the map holds what put_error wrote. */
bool get_error(const wire_value *map, struct error *err);

/* Blocking transfer, for programs without an event loop. wire_send empties the writer. */
bool wire_send(int fd, struct writer *out, struct error *err);
struct message *wire_receive(int fd, struct error *err);
