/* Writes, checks and reads messages by their descriptions. A description is in a .def file, from
 * which come a struct, a table of fields, and a page in docs/protocol/. checker.def is a short one.
 *
 *   SECTION("title", "text")                    a heading of the page
 *   MESSAGE(tag, "op", "meaning", FIELDS...)    a frame; declares `struct tag`
 *   PART(tag, "meaning", FIELDS...)             a map that has no op, such as an item of a list
 *
 *   REQUIRED(TYPE, name, "meaning")
 *   OPTIONAL(TYPE, name, "meaning")    zero, false and NULL are not sent, and nil is as if absent
 *   SHARED(tag, name)                  the fields of a part, in this same map
 *   FAILURE("meaning")                 put_error may stand in for the fields after this
 *
 *   INT, TIME       int64_t              MAYBE_INT     struct maybe_int: 0 differs from absent
 *   FLOAT, BOOL     double, bool         TEXT, BYTES   const char *, struct bytes
 *   STRUCT(tag)     struct tag, as a map of its own
 *   TEXTS, LIST_OF(tag), LIST, MAP, ANY                const wire_value *
 *
 * A sender seldom has a wire_value at hand. It leaves such a field NULL, and writes it by its KEY:
 *
 *   BEGIN_MESSAGE(out, walltimes_call, {.call.ask = 1, .formula = "60 * ncpus"});
 *   put_encoded(out, KEY(walltimes_call, members), members);
 *   frame_end(out);
 *
 * A receiver checks a message once, where it arrives. After that, READ cannot fail. */
#pragma once

#include <stddef.h>

#include "common/base/wire.h"

struct maybe_int {
    bool given;
    int64_t value;
};

#define GIVEN(number) ((struct maybe_int){true, (number)})

struct schema_field {
    const char *name;
    size_t offset;
    bool required;
    enum schema_type {
        SCHEMA_END,
        SCHEMA_INT,
        SCHEMA_MAYBE_INT,
        SCHEMA_TIME,
        SCHEMA_FLOAT,
        SCHEMA_BOOL,
        SCHEMA_TEXT,
        SCHEMA_BYTES,
        SCHEMA_STRUCT,
        SCHEMA_TEXTS,
        SCHEMA_LIST,
        SCHEMA_MAP,
        SCHEMA_ANY,
        SCHEMA_SHARED,
        SCHEMA_FAILURE,
    } type;
    const struct schema *part; /* of a STRUCT, a LIST_OF or a SHARED */
};

struct schema {
    const char *op;                             /* NULL for a part */
    const struct schema_field *(*fields)(void); /* the last is SCHEMA_END */
};

#define SCHEMA(tag) (&tag##_schema)

/* The name of a field, which the compiler checks. */
#define KEY(tag, field) ((void)offsetof(struct tag, field), #field)

/* In these five, the last argument is a `struct tag`, or an initialiser for one in braces. */
#define PUT_FIELDS(out, tag, ...) schema_put(out, SCHEMA(tag), (struct tag[]){__VA_ARGS__})
#define BEGIN_MESSAGE(out, tag, ...) schema_begin(out, SCHEMA(tag), (struct tag[]){__VA_ARGS__})
#define PUT_MESSAGE(out, tag, ...) frame_end(BEGIN_MESSAGE(out, tag, __VA_ARGS__))
#define BEGIN_PART(out, key, tag, ...)                                                             \
    schema_begin_part(out, key, SCHEMA(tag), (struct tag[]){__VA_ARGS__})
#define PUT_PART(out, key, tag, ...) put_end(BEGIN_PART(out, key, tag, __VA_ARGS__))

#define IS_MESSAGE(message, tag) text_equal((message)->op, SCHEMA(tag)->op)

/* The `struct tag` that a map holds. It points into the message. What is absent is zero. */
#define READ(tag, map) (*(struct tag *)schema_read(SCHEMA(tag), map, &(struct tag){}))

/* Adds the fields of `value` to the open map. */
void schema_put(struct writer *out, const struct schema *schema, const void *value);

/* These two give `out`. The caller adds what is left, and calls frame_end or put_end. */
struct writer *schema_begin(struct writer *out, const struct schema *schema, const void *value);
struct writer *schema_begin_part(struct writer *out, const char *key, const struct schema *schema,
                                 const void *value);

/* False if a required field is missing or any has the wrong type, at any depth. */
bool schema_check(const struct schema *schema, const wire_value *map, struct error *err);

/* Checks a message by the one of these schemas that has its op. A message of another op passes. */
#define CHECK_AMONG(message, err, ...)                                                             \
    schema_check_among((const struct schema *const[]){__VA_ARGS__, NULL}, message, err)

bool schema_check_among(const struct schema *const *schemas, const struct message *message,
                        struct error *err);

/* Fills and gives `value`. */
void *schema_read(const struct schema *schema, const wire_value *map, void *value);
