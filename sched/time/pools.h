/* Consumables that the server or a queue has, such as licences, and their use over time. */
#pragma once

#include "common/pbs/limiter.h"
#include "sched/time/timeline.h"

struct pool {
    const char *queue; /* interned; NULL for the server */
    const struct resource *resource;
    int64_t total;
    struct timeline line;
};

typedef VEC(struct pool *) pool_list;

/* An amount that a job takes from a pool. Never 0. */
struct draw {
    struct pool *pool;
    uint64_t amount;
};

typedef VEC(struct draw) draw_list;

/* Adds a pool for each of an object's `resources_available`. */
void pools_read(pool_list *pools, const char *queue, const props *attributes,
                const resource_table *resources);

/* Gives the pools the totals that these attributes have. False if those are not the same pools. */
bool pools_resize(const pool_list *pools, const props *attributes, const resource_table *resources);
void pools_free(pool_list *pools);

/* Adds what a Resource_List takes from the pools, but for the resources of the first
 * `reserved` draws. */
void draws_add(draw_list *draws, const pool_list *pools, const props *resource_list,
               size_t reserved);

/* Whether each pool has enough throughout the span. If not, `breach`, which may be NULL, is one
 * that can never have enough, or else the first that is short. */
bool draws_fit(const draw_list *draws, struct span span, int64_t now, struct limit_breach *breach);

/* The same for what may go on after the span; see timeline_guard. */
bool draws_fit_guarded(const draw_list *draws, struct span span, int64_t overrun, int64_t now,
                       struct limit_breach *breach);

/* How many times over they fit throughout the span. */
int64_t draws_room(const draw_list *draws, struct span span, int64_t now);

/* The first time from `from` on, which is after the present, at which they fit; or END_OF_TIME. */
int64_t draws_earliest(const draw_list *draws, int64_t from, int64_t duration, int64_t overrun);
