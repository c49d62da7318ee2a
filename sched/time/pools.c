#include "sched/time/pools.h"

#include "common/base/intern.h"

void pools_read(pool_list *pools, const char *queue, const props *attributes,
                const resource_table *resources)
{
    vec_each(prop, attributes) {
        const char *name = prop_name_in(prop, "resources_available");
        const struct resource *resource = name ? resource_find(resources, name) : NULL;
        if (!resource || !value_type_is_numeric(resource->type))
            continue;
        int64_t total = value_amount(resource->type, prop->value);
        struct pool *pool = NEW(struct pool);
        *pool = (struct pool){intern(queue), resource, total > 0 ? total : 0, {.width = 1}};
        vec_push(pools, pool);
    }
}

bool pools_resize(const pool_list *pools, const props *attributes, const resource_table *resources)
{
    pool_list fresh = {0};
    pools_read(&fresh, NULL, attributes, resources);
    bool same = fresh.count == pools->count;
    for (size_t i = 0; same && i < fresh.count; i++) {
        same = fresh.items[i]->resource == pools->items[i]->resource;
        pools->items[i]->total = fresh.items[i]->total;
    }
    pools_free(&fresh);
    return same;
}

void pools_free(pool_list *pools)
{
    vec_each(pool, pools) {
        intern_release((*pool)->queue);
        timeline_free(&(*pool)->line);
        free(*pool);
    }
    vec_free(pools);
}

static bool draws_on(const draw_list *draws, size_t count, const struct resource *resource)
{
    for (size_t i = 0; i < count; i++)
        if (draws->items[i].pool->resource == resource)
            return true;
    return false;
}

void draws_add(draw_list *draws, const pool_list *pools, const props *resource_list,
               size_t reserved)
{
    vec_each(pool, pools) {
        const struct resource *resource = (*pool)->resource;
        int64_t amount = value_amount(resource->type, props_get(resource_list, resource->name));
        if (amount > 0 && !draws_on(draws, reserved, resource))
            vec_push(draws, (struct draw){*pool, (uint64_t)amount});
    }
}

static bool exceeds_total(const struct draw *draw)
{
    return draw->amount > (uint64_t)draw->pool->total;
}

/* The most that others may have. */
static uint64_t ceiling_of(const struct draw *draw)
{
    return (uint64_t)draw->pool->total - draw->amount;
}

static uint64_t peak_of(struct pool *pool, struct span span, int64_t now)
{
    uint64_t load = 0;
    timeline_load(&pool->line, span.start, now, &load);
    timeline_raise(&pool->line, span, &load);
    return load;
}

static struct span guarded(const struct pool *pool, struct span span, int64_t overrun)
{
    return (struct span){span.start, timeline_guard(&pool->line, span.end, overrun)};
}

bool draws_fit(const draw_list *draws, struct span span, int64_t now, struct limit_breach *breach)
{
    return draws_fit_guarded(draws, span, 0, now, breach);
}

bool draws_fit_guarded(const draw_list *draws, struct span span, int64_t overrun, int64_t now,
                       struct limit_breach *breach)
{
    bool fit = true;
    vec_each(draw, draws) {
        struct pool *pool = draw->pool;
        uint64_t used = peak_of(pool, guarded(pool, span, overrun), now);
        if (!exceeds_total(draw) && (!fit || used <= ceiling_of(draw)))
            continue;
        fit = false;
        if (breach)
            *breach = (struct limit_breach){.kind = LIMIT_POOL,
                                            .queue = pool->queue,
                                            .resource = pool->resource->name,
                                            .type = pool->resource->type,
                                            .limit = pool->total,
                                            .used = used > INT64_MAX ? INT64_MAX : (int64_t)used,
                                            .wanted = (int64_t)draw->amount};
    }
    return fit;
}

int64_t draws_room(const draw_list *draws, struct span span, int64_t now)
{
    uint64_t room = INT64_MAX;
    vec_each(draw, draws) {
        uint64_t total = (uint64_t)draw->pool->total, used = peak_of(draw->pool, span, now);
        uint64_t times = used < total ? (total - used) / draw->amount : 0;
        room = times < room ? times : room;
    }
    return (int64_t)room;
}

static int64_t draw_earliest(const struct draw *draw, int64_t from, int64_t duration,
                             int64_t overrun)
{
    struct pool *pool = draw->pool;
    uint64_t ceiling = ceiling_of(draw);
    while (!exceeds_total(draw) && from < END_OF_TIME) {
        int64_t start =
            timeline_earliest(&pool->line, &ceiling, duration, (struct span){from, END_OF_TIME});
        if (!overrun || start == END_OF_TIME ||
            peak_of(pool, guarded(pool, span_needed(start, duration), overrun), start - 1) <=
                ceiling)
            return start;
        from = timeline_next_release(&pool->line, start);
    }
    return END_OF_TIME;
}

int64_t draws_earliest(const draw_list *draws, int64_t from, int64_t duration, int64_t overrun)
{
    for (size_t agreed = 0, i = 0; agreed < draws->count && from < END_OF_TIME; i++) {
        int64_t time = draw_earliest(&draws->items[i % draws->count], from, duration, overrun);
        agreed = time == from ? agreed + 1 : 1;
        from = time;
    }
    return from;
}
