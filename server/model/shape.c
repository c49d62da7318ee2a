#include "server/model/shape.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/model/event.h"

struct shape *shape_hold(struct shape *shape)
{
    shape->holders++;
    return shape;
}

static struct shape *shape_decode(struct server *server, struct bytes encoded)
{
    struct shape *shape = NULL;
    struct error err;
    if (!encoded.data)
        return NULL;
    HASH_FIND(hh, server->shapes, encoded.data, encoded.size, shape);
    if (shape)
        return shape_hold(shape);
    AUTO_MESSAGE struct message *record = message_decode(encoded.data, encoded.size, &err);
    if (!record)
        return NULL;
    shape = NEW(struct shape);
    shape->number = ++server->shapes_made;
    shape->queue = intern(get_text(record->body, "queue"));
    shape->asked = as_props(get(record->body, "asked"));
    shape->resources = props_copy(&shape->asked);
    wire_each(pair, get_map(record->body, "resources"))
        props_set(&shape->resources, wire_key(pair), as_str(&pair->val));
    const char *select = get_str(record->body, "select");
    select = select ? select : props_get(&shape->resources, "select");
    shape->select = intern(select ? select : "");
    shape->encoded = blob_copy(encoded);
    HASH_ADD_KEYPTR(hh, server->shapes, shape->encoded.data, shape->encoded.size, shape);
    HASH_ADD(number_handle, server->shapes_by_number, number, sizeof shape->number, shape);
    return shape_hold(shape);
}

struct shape *get_shape(struct server *server, const wire_value *record)
{
    return shape_decode(server, get_bytes(record, "shape"));
}

void put_shape(struct writer *out, const struct shape *shape)
{
    if (shape)
        put_bytes(out, "shape", shape->encoded.data, shape->encoded.size);
}

struct shape *shape_find(const struct server *server, int64_t number)
{
    struct shape *shape = NULL;
    HASH_FIND(number_handle, server->shapes_by_number, &number, sizeof number, shape);
    return shape;
}

/* nil for what is gone. Interned texts are told apart by their addresses. */
static void put_changes(struct writer *out, const char *key, const props *from, const props *to)
{
    put_map(out, key);
    vec_each(prop, from)
        if (!props_get(to, prop->name))
            put_nil(out, prop->name);
    vec_each(prop, to)
        if (props_get(from, prop->name) != prop->value)
            put_str(out, prop->name, prop->value);
    put_end(out);
}

/* Every member's record holds these bytes, so they say nothing twice. */
struct shape *shape_make(struct server *server, const char *queue, const props *asked,
                         const props *resources, const char *select)
{
    AUTO_WRITER struct writer out = {0};
    put_map(&out, NULL);
    put_str(&out, "queue", queue);
    put_props(&out, "asked", asked);
    put_changes(&out, "resources", asked, resources);
    if (!text_equal(select, props_get(resources, "select")))
        put_str(&out, "select", select);
    put_end(&out);
    return shape_decode(server, writer_bytes(&out));
}

/* Interned texts are told apart by their addresses. */
static struct shape **admitted_slot(struct server *server, const char *queue, const props *asked)
{
    const uint64_t mixer = 0x9e3779b97f4a7c15;
    uint64_t hash = (uintptr_t)queue * mixer;
    vec_each(prop, asked)
        hash = (hash ^ hash >> 29 ^ (uintptr_t)prop->value) * mixer;
    return &server->config.admitted[(hash >> 32) % COUNT_OF(server->config.admitted)];
}

struct shape *shape_recall(struct server *server, const char *queue, const props *asked)
{
    struct shape *shape = *admitted_slot(server, queue, asked);
    return shape && shape->queue == queue && props_equal(&shape->asked, asked) ? shape_hold(shape)
                                                                               : NULL;
}

void shape_note_admitted(struct server *server, struct shape *shape)
{
    *admitted_slot(server, shape->queue, &shape->asked) = shape;
}

void shapes_forget_admitted(struct server *server)
{
    memset(server->config.admitted, 0, sizeof server->config.admitted);
    server->config.edition++;
}

void shape_release(struct server *server, struct shape *shape)
{
    if (!shape || --shape->holders > 0)
        return;
    struct shape **slot = admitted_slot(server, shape->queue, &shape->asked);
    if (*slot == shape)
        *slot = NULL;
    emit(server, EVENT_SHAPE_FREED, .shape = shape);
    HASH_DEL(server->shapes, shape);
    HASH_DELETE(number_handle, server->shapes_by_number, shape);
    intern_release_all(shape->queue, shape->select, shape->reason);
    props_free(&shape->asked);
    props_free(&shape->resources);
    props_free(&shape->least);
    select_free(&shape->chunks);
    free(shape->as_member);
    free(shape->encoded.data);
    free(shape);
}

const select_spec *shape_chunks(struct server *server, struct shape *shape)
{
    struct error err;
    if (shape->chunks.count || !select_parse(shape->select, &shape->chunks, &err))
        return &shape->chunks;
    vec_each(chunk, &shape->chunks) {
        vec_each(need, &chunk->needs) {
            need->resource = resource_find(&server->config.resources, need->name);
            need->amount = need->resource ? value_amount(need->resource->type, need->value) : 0;
        }
    }
    return &shape->chunks;
}

void shapes_forget_chunks(struct server *server)
{
    table_each(shape, server->shapes)
        select_free(&shape->chunks);
}

struct place shape_place(const struct shape *shape)
{
    struct place place = {0};
    struct error err;
    const char *text = props_get(&shape->resources, "place");
    return text && place_parse(text, &place, &err) ? place : (struct place){0};
}

bool shape_is_exclusive(const struct shape *shape)
{
    return shape_place(shape).sharing != SHARING_SHARED;
}

bool shape_names_resource(struct server *server, struct shape *shape, const char *name)
{
    const select_spec *chunks = shape_chunks(server, shape);
    vec_each(chunk, chunks)
        if (chunk_find(chunk, name) || text_has_word(chunk->filter, name))
            return true;
    return props_get(&shape->resources, name) ||
           text_has_word(props_get(&shape->resources, "nfilter"), name) ||
           text_has_word(props_get(&shape->resources, "place"), name);
}

int64_t chunk_amount(const struct chunk *chunk, const char *name)
{
    const struct chunk_need *need = chunk_find(chunk, name);
    return need ? need->amount : 0;
}
