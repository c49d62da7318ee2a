#include "server/model/shape.h"

#include <utlist.h>

#include "common/base/intern.h"
#include "server/model/event.h"

enum {
    MAX_CACHES = 1 << 14
};

struct shape *shape_hold(struct shape *shape)
{
    shape->holders++;
    return shape;
}

static uint32_t hash_of_number(int64_t number)
{
    return hash_of_bytes(&number, sizeof number);
}

/* Held, or NULL. */
static struct shape *find_encoded(const struct server *server, struct bytes encoded)
{
    uint32_t hash = hash_of_bytes(encoded.data, encoded.size);
    size_t cursor = 0;
    for (struct shape *shape; (shape = hash_index_match(&server->shapes, hash, &cursor));)
        if (shape->encoded.size == encoded.size &&
            memcmp(shape->encoded.data, encoded.data, encoded.size) == 0)
            return shape_hold(shape);
    return NULL;
}

static props copy_into(struct prop *items, const props *map)
{
    for (size_t i = 0; i < map->count; i++)
        items[i] =
            (struct prop){intern_again(map->items[i].name), intern_again(map->items[i].value)};
    return (props){items, map->count, map->count};
}

/* A NULL `select` stands for that of `resources`. */
static struct shape *create(struct server *server, struct bytes encoded, const char *queue,
                            const props *asked, const props *resources, const char *select)
{
    size_t count = asked->count + resources->count;
    struct shape *shape = xcalloc(1, sizeof *shape + count * sizeof *shape->items + encoded.size);
    select = select ? select : props_get(resources, "select");
    shape->number = ++server->shapes_made;
    shape->queue = intern(queue);
    shape->asked = copy_into(shape->items, asked);
    shape->resources = copy_into(shape->items + asked->count, resources);
    shape->select = intern(select ? select : "");
    shape->encoded =
        (struct blob){memcpy(shape->items + count, encoded.data, encoded.size), encoded.size};
    hash_index_add(&server->shapes, hash_of_bytes(encoded.data, encoded.size), shape);
    hash_index_add(&server->shapes_by_number, hash_of_number(shape->number), shape);
    return shape_hold(shape);
}

struct shape *get_shape(struct server *server, const wire_value *record)
{
    struct bytes encoded = get_bytes(record, "shape");
    struct shape *known = encoded.data ? find_encoded(server, encoded) : NULL;
    struct error err;
    if (known || !encoded.data)
        return known;
    AUTO_MESSAGE struct message *stored = message_decode(encoded.data, encoded.size, &err);
    if (!stored)
        return NULL;
    AUTO_PROPS props asked = as_props(get(stored->body, "asked"));
    AUTO_PROPS props resources = props_copy(&asked);
    wire_each(pair, get_map(stored->body, "resources"))
        props_set(&resources, wire_key(pair), as_str(&pair->val));
    return create(server, encoded, get_text(stored->body, "queue"), &asked, &resources,
                  get_str(stored->body, "select"));
}

void put_shape(struct writer *out, const struct shape *shape)
{
    if (shape)
        put_bytes(out, "shape", shape->encoded.data, shape->encoded.size);
}

struct shape *shape_find(const struct server *server, int64_t number)
{
    uint32_t hash = hash_of_number(number);
    size_t cursor = 0;
    for (struct shape *shape; (shape = hash_index_match(&server->shapes_by_number, hash, &cursor));)
        if (shape->number == number)
            return shape;
    return NULL;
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
    struct shape *known = find_encoded(server, writer_bytes(&out));
    return known ? known : create(server, writer_bytes(&out), queue, asked, resources, select);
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

struct shape_cache *shape_cache(struct server *server, struct shape *shape)
{
    if (!shape->cache) {
        shape->cache = NEW(struct shape_cache);
        shape->cache->shape = shape;
        DL_APPEND(server->shape_caches, shape->cache);
        server->shape_cache_count++;
    }
    return shape->cache;
}

static void drop_cache(struct server *server, struct shape_cache *cache)
{
    DL_DELETE(server->shape_caches, cache);
    server->shape_cache_count--;
    cache->shape->cache = NULL;
    select_free(&cache->chunks);
    props_free(&cache->least);
    free(cache);
}

void shapes_trim(struct server *server)
{
    while (server->shape_cache_count > MAX_CACHES)
        drop_cache(server, server->shape_caches);
}

void shapes_drop_caches(struct server *server)
{
    while (server->shape_caches)
        drop_cache(server, server->shape_caches);
}

void shape_release(struct server *server, struct shape *shape)
{
    if (!shape || --shape->holders > 0)
        return;
    struct shape **slot = admitted_slot(server, shape->queue, &shape->asked);
    if (*slot == shape)
        *slot = NULL;
    emit(server, EVENT_SHAPE_FREED, .shape = shape);
    hash_index_remove(&server->shapes, hash_of_bytes(shape->encoded.data, shape->encoded.size),
                      shape);
    hash_index_remove(&server->shapes_by_number, hash_of_number(shape->number), shape);
    if (shape->cache)
        drop_cache(server, shape->cache);
    intern_release_all(shape->queue, shape->select, shape->reason);
    for (size_t i = 0; i < shape->asked.count + shape->resources.count; i++)
        intern_release_all(shape->items[i].name, shape->items[i].value);
    free(shape);
}

const select_spec *shape_chunks(struct server *server, struct shape *shape)
{
    select_spec *chunks = &shape_cache(server, shape)->chunks;
    struct error err;
    if (chunks->count || !select_parse(shape->select, chunks, &err))
        return chunks;
    vec_each(chunk, chunks) {
        vec_each(need, &chunk->needs) {
            need->resource = resource_find(&server->config.resources, need->name);
            need->amount = need->resource ? value_amount(need->resource->type, need->value) : 0;
        }
    }
    return chunks;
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
    if (strcasestr(shape->select, name))
        vec_each(chunk, shape_chunks(server, shape))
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
