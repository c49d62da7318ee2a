#include "server/model/shape.h"

#include <utlist.h>

#include "common/base/intern.h"
#include "server/model/event.h"

enum {
    MAX_CACHES = 1 << 14,
    USUAL_STORED_SIZE = 200,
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

/* Interned texts are told apart by their addresses. */
static uint64_t mix(uint64_t hash, const char *interned)
{
    return (hash ^ hash >> 29 ^ (uintptr_t)interned) * 0x9e3779b97f4a7c15;
}

static uint64_t mix_values(uint64_t hash, const props *map)
{
    vec_each(prop, map)
        hash = mix(hash, prop->value);
    return hash;
}

/* nil for what is gone. */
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
static struct buf encode(const struct shape *shape)
{
    struct writer out = {0};
    buf_reserve(&out.buf, USUAL_STORED_SIZE);
    put_map(&out, NULL);
    put_str(&out, "queue", shape->queue);
    put_props(&out, "asked", &shape->asked);
    put_changes(&out, "resources", &shape->asked, &shape->resources);
    if (shape->select != props_get(&shape->resources, "select"))
        put_str(&out, "select", shape->select);
    put_end(&out);
    return out.buf;
}

void put_shape(struct writer *out, const struct shape *shape)
{
    if (!shape)
        return;
    AUTO_BUF struct buf uncached = {0};
    struct buf *encoded = shape->cache ? &shape->cache->encoded : &uncached;
    if (!encoded->size)
        *encoded = encode(shape);
    put_bytes(out, "shape", encoded->data, encoded->size);
}

static props copy_into(struct prop *items, const props *map)
{
    for (size_t i = 0; i < map->count; i++)
        items[i] =
            (struct prop){intern_again(map->items[i].name), intern_again(map->items[i].value)};
    return (props){items, map->count, map->count};
}

/* What was asked is mostly the end of what it came to: a select and a walltime. */
static bool ends_in(const props *whole, const props *end)
{
    return end->count <= whole->count &&
           (end->count == 0 ||
            props_equal(&(props){whole->items + whole->count - end->count, end->count, 0}, end));
}

static struct shape *create(struct server *server, const struct shape *model)
{
    const props *asked = &model->asked, *resources = &model->resources;
    bool overlaps = ends_in(resources, asked);
    size_t count = resources->count + (overlaps ? 0 : asked->count);
    struct shape *shape = xmalloc(sizeof *shape + count * sizeof *shape->items);
    *shape = (struct shape){.number = ++server->shapes_made,
                            .queue = intern_again(model->queue),
                            .select = intern_again(model->select),
                            .hash = model->hash,
                            .stored_size = model->stored_size};
    struct prop *last = shape->items + count - asked->count;
    shape->resources = copy_into(shape->items, resources);
    shape->asked = overlaps ? (props){last, asked->count, asked->count} : copy_into(last, asked);
    if (!shape->stored_size) {
        shape_cache(server, shape)->encoded = encode(shape);
        shape->stored_size = (uint32_t)shape->cache->encoded.size;
    }
    hash_index_add(&server->shapes, shape->hash, shape);
    hash_index_add(&server->shapes_by_number, hash_of_number(shape->number), shape);
    return shape;
}

static bool are_alike(const struct shape *a, const struct shape *b)
{
    return a->queue == b->queue && a->select == b->select && props_equal(&a->asked, &b->asked) &&
           props_equal(&a->resources, &b->resources);
}

/* The texts of `model` need not be interned. A NULL select stands for that of its resources, and a
 * size of 0 is worked out. */
static struct shape *find_or_create(struct server *server, struct shape model)
{
    const char *listed = props_get(&model.resources, "select");
    model.queue = intern(model.queue);
    model.select = model.select ? intern(model.select) : listed ? intern_again(listed) : intern("");
    uint64_t hash = mix_values(mix(mix(0, model.queue), model.select), &model.asked);
    model.hash = (uint32_t)(mix_values(hash, &model.resources) >> 32);
    size_t cursor = 0;
    struct shape *shape = NULL;
    while ((shape = hash_index_match(&server->shapes, model.hash, &cursor)))
        if (are_alike(shape, &model))
            break;
    shape = shape ? shape : create(server, &model);
    intern_release_all(model.queue, model.select);
    return shape_hold(shape);
}

struct shape *shape_make(struct server *server, const char *queue, const props *asked,
                         const props *resources, const char *select)
{
    return find_or_create(
        server,
        (struct shape){.queue = queue, .asked = *asked, .resources = *resources, .select = select});
}

struct shape *get_shape(struct server *server, const wire_value *record)
{
    struct bytes encoded = get_bytes(record, "shape");
    struct error err;
    AUTO_MESSAGE struct message *stored =
        encoded.data ? message_decode(encoded.data, encoded.size, &err) : NULL;
    if (!stored)
        return NULL;
    AUTO_PROPS props asked = as_props(get(stored->body, "asked"));
    AUTO_PROPS props resources = props_copy(&asked);
    wire_each(pair, get_map(stored->body, "resources"))
        props_set(&resources, wire_key(pair), as_str(&pair->val));
    return find_or_create(server, (struct shape){.queue = get_text(stored->body, "queue"),
                                                 .asked = asked,
                                                 .resources = resources,
                                                 .select = get_str(stored->body, "select"),
                                                 .stored_size = (uint32_t)encoded.size});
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

static struct shape **admitted_slot(struct server *server, const char *queue, const props *asked)
{
    uint64_t hash = mix_values(mix(0, queue), asked);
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
    buf_free(&cache->encoded);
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
    hash_index_remove(&server->shapes, shape->hash, shape);
    hash_index_remove(&server->shapes_by_number, hash_of_number(shape->number), shape);
    if (shape->cache)
        drop_cache(server, shape->cache);
    intern_release_all(shape->queue, shape->select, shape->reason);
    for (struct prop *item = shape->items; item < shape->asked.items + shape->asked.count; item++)
        intern_release_all(item->name, item->value);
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
    return shape_place(shape).word >= WORD_EXCL;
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
