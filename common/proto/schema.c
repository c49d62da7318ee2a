#include "common/proto/schema.h"

#define each_field(field, schema)                                                                  \
    for (const struct schema_field *(field) = (schema)->fields(); (field)->type; (field)++)

static bool is_zero(const struct schema_field *field, const void *at)
{
    switch (field->type) {
    case SCHEMA_INT:
    case SCHEMA_TIME:
        return *(const int64_t *)at == 0;
    case SCHEMA_MAYBE_INT:
        return !((const struct maybe_int *)at)->given;
    case SCHEMA_FLOAT:
        return *(const double *)at == 0;
    case SCHEMA_BOOL:
        return !*(const bool *)at;
    case SCHEMA_BYTES:
        return !((const struct bytes *)at)->data;
    case SCHEMA_STRUCT:
    case SCHEMA_SHARED:
        each_field(inner, field->part)
            if (!is_zero(inner, (const char *)at + inner->offset))
                return false;
        return true;
    case SCHEMA_FAILURE:
        return true;
    default:
        return !*(const void *const *)at;
    }
}

static void put_field(struct writer *out, const struct schema_field *field, const void *at)
{
    const struct bytes *bytes = at;
    switch (field->type) {
    case SCHEMA_INT:
        return put_int(out, field->name, *(const int64_t *)at);
    case SCHEMA_MAYBE_INT:
        return put_int(out, field->name, ((const struct maybe_int *)at)->value);
    case SCHEMA_TIME:
        return put_time(out, field->name, *(const int64_t *)at);
    case SCHEMA_FLOAT:
        return put_float(out, field->name, *(const double *)at);
    case SCHEMA_BOOL:
        return put_bool(out, field->name, *(const bool *)at);
    case SCHEMA_TEXT:
        return put_str(out, field->name, *(const char *const *)at);
    case SCHEMA_BYTES:
        return put_bytes(out, field->name, bytes->data ? bytes->data : "", bytes->size);
    case SCHEMA_STRUCT:
        return put_end(schema_begin_part(out, field->name, field->part, at));
    case SCHEMA_SHARED:
        return schema_put(out, field->part, at);
    default:
        return put_value(out, field->name, *(const wire_value *const *)at);
    }
}

void schema_put(struct writer *out, const struct schema *schema, const void *value)
{
    each_field(field, schema) {
        const void *at = (const char *)value + field->offset;
        if (field->required || !is_zero(field, at))
            put_field(out, field, at);
    }
}

struct writer *schema_begin(struct writer *out, const struct schema *schema, const void *value)
{
    frame_begin(out, schema->op);
    schema_put(out, schema, value);
    return out;
}

struct writer *schema_begin_part(struct writer *out, const char *key, const struct schema *schema,
                                 const void *value)
{
    put_map(out, key);
    schema_put(out, schema, value);
    return out;
}

static const wire_value *find(const wire_value *map, const struct schema_field *field)
{
    if (!field->name)
        return map;
    const wire_value *value = get(map, field->name);
    return value && value->type != MSGPACK_OBJECT_NIL ? value : NULL;
}

static bool has_type(const wire_value *value, enum schema_type type)
{
    int64_t seconds;
    switch (type) {
    case SCHEMA_INT:
    case SCHEMA_MAYBE_INT:
        /* What is no int64_t gives each of the two fallbacks. */
        return as_int(value, 0) == as_int(value, 1);
    case SCHEMA_TIME:
        return as_time(value, &seconds);
    case SCHEMA_FLOAT:
        return value->type == MSGPACK_OBJECT_FLOAT64;
    case SCHEMA_BOOL:
        return value->type == MSGPACK_OBJECT_BOOLEAN;
    case SCHEMA_TEXT:
        return as_str(value);
    case SCHEMA_BYTES:
        return as_bytes(value).data;
    case SCHEMA_STRUCT:
    case SCHEMA_MAP:
        return value->type == MSGPACK_OBJECT_MAP;
    case SCHEMA_TEXTS:
    case SCHEMA_LIST:
        return value->type == MSGPACK_OBJECT_ARRAY;
    default:
        return true;
    }
}

static bool check_field(const struct schema_field *field, const wire_value *value,
                        struct error *err)
{
    if (!value)
        return !field->required ||
               fail_with(err, E_PROTOCOL, ": a message lacks the field %s", field->name);
    bool typed = has_type(value, field->type);
    if (field->type == SCHEMA_TEXTS || field->part)
        wire_each(item, as_list(value))
            typed = typed && has_type(item, field->part ? SCHEMA_MAP : SCHEMA_TEXT);
    if (!typed)
        return fail_with(err, E_PROTOCOL, ": the field %s of a message has the wrong type",
                         field->name);
    if (!field->part)
        return true;
    wire_each(item, as_list(value))
        if (!schema_check(field->part, item, err))
            return false;
    return field->type == SCHEMA_LIST || schema_check(field->part, value, err);
}

bool schema_check(const struct schema *schema, const wire_value *map, struct error *err)
{
    each_field(field, schema) {
        if (field->type == SCHEMA_FAILURE && get_error(map, err))
            break;
        if (field->type != SCHEMA_FAILURE && !check_field(field, find(map, field), err))
            return false;
    }
    return true;
}

bool schema_check_among(const struct schema *const *schemas, const struct message *message,
                        struct error *err)
{
    while (*schemas && !text_equal((*schemas)->op, message->op))
        schemas++;
    return !*schemas || schema_check(*schemas, message->body, err);
}

static void read_field(const struct schema_field *field, const wire_value *value, void *at)
{
    switch (field->type) {
    case SCHEMA_INT:
        *(int64_t *)at = as_int(value, 0);
        break;
    case SCHEMA_MAYBE_INT:
        *(struct maybe_int *)at = GIVEN(as_int(value, 0));
        break;
    case SCHEMA_TIME:
        as_time(value, at);
        break;
    case SCHEMA_FLOAT:
        *(double *)at = as_float(value, 0);
        break;
    case SCHEMA_BOOL:
        *(bool *)at = as_bool(value);
        break;
    case SCHEMA_TEXT:
        *(const char **)at = as_str(value);
        break;
    case SCHEMA_BYTES:
        *(struct bytes *)at = as_bytes(value);
        break;
    case SCHEMA_STRUCT:
    case SCHEMA_SHARED:
        schema_read(field->part, value, at);
        break;
    case SCHEMA_FAILURE:
        break;
    default:
        *(const wire_value **)at = value;
    }
}

void *schema_read(const struct schema *schema, const wire_value *map, void *value)
{
    each_field(field, schema) {
        const wire_value *found = find(map, field);
        if (found)
            read_field(field, found, (char *)value + field->offset);
    }
    return value;
}
