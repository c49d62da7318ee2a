#include "server/limits/whole_nodes.h"

#include <inttypes.h>

#include "common/base/table.h"

/* Declares `slot`, which points to each resource that comes with a node. */
#define each_amount(slot, server)                                                                  \
    vec_each(slot, &(server)->config.resources)                                                    \
        if (*(slot) && comes_with_whole_node(*(slot)))

/* A suspended job keeps some. What memory it leaves may be too little to cap another job at. */
static int64_t unbooked(const struct vnode *vnode, const struct resource *resource)
{
    return resource->type == TYPE_SIZE && vnode_assigned(vnode, resource)
               ? 0
               : vnode_left(vnode, resource);
}

/* One of the run's nodes. */
struct holding {
    const struct vnode *vnode;
    bool whole;
    int64_t chunks; /* that have yet to get their share */
    UT_hash_handle hh;
    int64_t spare[]; /* by resource index: what no chunk has asked for, or got so far */
};

static struct holding *holding_of(const struct server *server, struct holding **table,
                                  const struct vnode *vnode)
{
    struct holding *holding = table_find_key(*table, vnode);
    if (holding)
        return holding;
    holding = xcalloc(1, sizeof *holding + server->config.resources.count * sizeof(int64_t));
    holding->vnode = vnode;
    HASH_ADD_PTR(*table, vnode, holding);
    return holding;
}

static void hold_whole(const struct server *server, struct holding **table,
                       const struct vnode *vnode)
{
    struct holding *holding = holding_of(server, table, vnode);
    holding->whole = true;
    each_amount(slot, server)
        holding->spare[(*slot)->index] = unbooked(vnode, *slot);
}

/* The job cannot use the other nodes of a host that it has, but it keeps everyone else from them.
 */
static void hold_node(const struct server *server, struct holding **table,
                      const struct vnode *vnode, enum sharing sharing)
{
    if (sharing == SHARING_EXCL)
        hold_whole(server, table, vnode);
    else if (sharing == SHARING_EXCLHOST)
        vec_each(fellow, &vnode->machine->vnodes)
            hold_whole(server, table, *fellow);
}

static void hold_chunk(struct holding *holding, const struct chunk *chunk)
{
    holding->chunks++;
    vec_each(need, &chunk->needs) {
        int64_t *spare = need->resource ? &holding->spare[need->resource->index] : NULL;
        if (spare)
            *spare -= need->amount < *spare ? need->amount : *spare;
    }
}

/* Its whole nodes, and what it asks of the others. */
static int64_t total_held(const struct holding *table, const select_spec *chunks,
                          struct vnode *const *vnodes, const struct resource *resource)
{
    int64_t total = 0;
    table_each(holding, table)
        if (holding->whole)
            amount_add_capped(&total, vnode_available(holding->vnode, resource), 1);
    each_chunk(chunk, chunks) {
        const struct vnode *vnode = *vnodes++;
        const struct holding *holding = table_find_key(table, vnode);
        if (!holding->whole)
            amount_add_capped(&total, chunk_amount(chunk, resource->name), 1);
    }
    return total;
}

/* The chunks of a node share evenly what is spare. Sizes are booked in kb. */
static int64_t take_share(struct holding *holding, const struct resource *resource)
{
    int64_t unit = resource->type == TYPE_SIZE ? 1024 : 1;
    int64_t units = holding->spare[resource->index] / unit;
    int64_t share = (units / holding->chunks + (units % holding->chunks > 0)) * unit;
    holding->spare[resource->index] -= share;
    return share;
}

/* What only chose the node is left out. */
static char *widen_chunk(const struct server *server, const struct chunk *chunk,
                         struct holding *holding)
{
    struct buf text = {0};
    vec_each(need, &chunk->needs) {
        const struct resource *resource = need->resource;
        if (resource && value_type_is_numeric(resource->type) && !comes_with_whole_node(resource))
            buf_printf(&text, ":%s=%s", resource->name, need->value);
    }
    /* It had no line in the node file. */
    if (!chunk_amount(chunk, "ncpus") && !chunk_find(chunk, "mpiprocs"))
        buf_add_text(&text, ":mpiprocs=0");
    each_amount(slot, server) {
        int64_t amount = chunk_amount(chunk, (*slot)->name) + take_share(holding, *slot);
        AUTO_FREE char *value = value_format((*slot)->type, amount);
        if (amount || chunk_find(chunk, (*slot)->name))
            buf_printf(&text, ":%s=%s", (*slot)->name, value);
    }
    holding->chunks--;
    return buf_take(&text);
}

static void add_part(struct buf *select, int64_t count, const char *needs)
{
    if (count)
        buf_printf(select, "%s%" PRId64 "%s", select->size ? "+" : "", count, needs);
}

static char *widen_select(const struct server *server, struct holding **table,
                          const select_spec *chunks, struct vnode *const *vnodes)
{
    struct buf select = {0};
    AUTO_FREE char *last = NULL;
    int64_t alike = 0;
    each_chunk(chunk, chunks) {
        char *needs = widen_chunk(server, chunk, holding_of(server, table, *vnodes++));
        if (!text_equal(needs, last)) {
            add_part(&select, alike, last);
            alike = 0;
        }
        alike++;
        free(last);
        last = needs;
    }
    add_part(&select, alike, last);
    return buf_take(&select);
}

bool takes_whole_nodes(struct server *server, struct shape *shape, struct vnode *const *vnodes)
{
    enum sharing_word word = shape_place(shape).word;
    for (int64_t i = select_chunk_count(shape_chunks(server, shape)); i-- > 0;)
        if (sharing_given(vnodes[i]->sharing, word) != SHARING_SHARED)
            return true;
    return false;
}

struct shape *whole_nodes_shape(struct server *server, struct shape *shape,
                                struct vnode *const *vnodes)
{
    if (!takes_whole_nodes(server, shape, vnodes))
        return shape_hold(shape);
    const select_spec *chunks = shape_chunks(server, shape);
    enum sharing_word word = shape_place(shape).word;
    struct holding *table = NULL;
    struct vnode *const *vnode = vnodes;
    for (int64_t i = select_chunk_count(chunks); i-- > 0;)
        hold_node(server, &table, vnodes[i], sharing_given(vnodes[i]->sharing, word));
    each_chunk(chunk, chunks)
        hold_chunk(holding_of(server, &table, *vnode++), chunk);
    AUTO_PROPS props resources = props_copy(&shape->resources);
    each_amount(slot, server)
        charge_whole_nodes(&resources, *slot, total_held(table, chunks, vnodes, *slot));
    AUTO_FREE char *select = widen_select(server, &table, chunks, vnodes);
    table_clear(table, free);
    /* A select that is too long could not be read back. That takes thousands of unlike nodes. */
    return shape_make(server, shape->queue, &shape->asked, &resources,
                      strlen(select) <= SELECT_MAX_SIZE ? select : shape->select);
}

struct shape *whole_nodes_keep(struct server *server, struct shape *changed,
                               const struct shape *present)
{
    AUTO_PROPS props resources = props_copy(&changed->resources);
    each_amount(slot, server)
        props_set(&resources, (*slot)->name, props_get(&present->resources, (*slot)->name));
    return shape_make(server, changed->queue, &changed->asked, &resources, present->select);
}

/* A row of amounts for each node that runs jobs, by resource index, but none for a node that is
 * like the one before. A last column is 1 if a job can have the node to itself. Every new request
 * for whole nodes reads them all. */
static void measure_nodes(struct server *server)
{
    struct config *config = &server->config;
    size_t width = server->config.resources.count + 1;
    if (config->node_sizes_at == server->config.cluster_edition && config->node_sizes.count)
        return;
    config->node_sizes_at = server->config.cluster_edition;
    config->node_sizes.count = 0;
    AUTO_FREE int64_t *row = xcalloc(width, sizeof *row);
    each_object(object, server, KIND_NODE) {
        const struct vnode *vnode = (const struct vnode *)object;
        size_t end = config->node_sizes.count;
        each_amount(slot, server)
            row[(*slot)->index] = vnode_available(vnode, *slot);
        row[width - 1] = vnode->sharing != IGNORE_EXCL;
        if (host_is_login(vnode->host) ||
            (end && memcmp(config->node_sizes.items + end - width, row, width * sizeof *row) == 0))
            continue;
        for (size_t i = 0; i < width; i++)
            vec_push(&config->node_sizes, row[i]);
    }
}

static bool could_hold(const int64_t *sizes, const struct chunk *chunk)
{
    vec_each(need, &chunk->needs)
        if (need->resource && sizes[need->resource->index] < need->amount &&
            comes_with_whole_node(need->resource))
            return false;
    return true;
}

/* The least that any node gives whole which could hold the chunk, or 0. */
static int64_t smallest(struct server *server, const struct chunk *chunk,
                        const struct resource *resource)
{
    const struct config *config = &server->config;
    int64_t least = -1;
    measure_nodes(server);
    for (size_t at = 0; at < config->node_sizes.count; at += config->resources.count + 1) {
        const int64_t *sizes = config->node_sizes.items + at;
        int64_t amount = sizes[config->resources.count] ? sizes[resource->index] : 0;
        if ((least < 0 || amount < least) && could_hold(sizes, chunk))
            least = amount;
    }
    return least < 0 ? 0 : least;
}

/* The scheduler works out the rest, so a few parts are enough here. */
static int64_t least_charge(struct server *server, struct shape *shape,
                            const struct resource *resource)
{
    enum {
        MAX_PARTS = 8
    };
    const select_spec *chunks = shape_chunks(server, shape);
    enum arrangement arrangement = shape_place(shape).arrangement;
    int64_t total = 0;
    for (size_t i = 0; i < chunks->count && i < MAX_PARTS; i++) {
        int64_t amount = smallest(server, &chunks->items[i], resource);
        if (arrangement != PLACE_SCATTER && arrangement != PLACE_VSCATTER)
            total = amount > total ? amount : total;
        else
            amount_add_capped(&total, amount, (size_t)chunks->items[i].count);
    }
    return total;
}

const props *whole_nodes_least(struct server *server, struct shape *shape)
{
    if (!shape_is_exclusive(shape))
        return &shape->resources;
    struct shape_cache *cache = shape_cache(server, shape);
    if (cache->least.count && cache->least_at == server->config.cluster_edition)
        return &cache->least;
    props_free(&cache->least);
    cache->least = props_copy(&shape->resources);
    cache->least_at = server->config.cluster_edition;
    each_amount(slot, server)
        charge_whole_nodes(&cache->least, *slot, least_charge(server, shape, *slot));
    return &cache->least;
}

bool whole_nodes_within_limits(struct server *server, struct shape *shape, const char *queue,
                               struct error *err)
{
    if (!shape_is_exclusive(shape))
        return true;
    each_amount(slot, server) {
        const char *name = (*slot)->name;
        const char *most = queue_limit(server, queue_find(server, queue), "resources_max", name);
        const char *least = most ? props_get(whole_nodes_least(server, shape), name) : NULL;
        if (least && value_amount((*slot)->type, least) > value_amount((*slot)->type, most))
            return fail_with(err, E_EXCEEDS_LIMITS,
                             ": place=%s takes whole nodes, and so at least %s=%s, which is above "
                             "the maximum of %s in queue %s",
                             props_get(&shape->resources, "place"), name, least, most, queue);
    }
    return true;
}
