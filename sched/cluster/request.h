/* What a job asks of nodes, read against one arrangement of the cluster. */
#pragma once

#include "common/pbs/fit.h"
#include "sched/cluster/condition.h"
#include "sched/cluster/placement_sets.h"

/* An amount that a chunk uses up on its node. Never 0. */
struct claim {
    size_t slot;
    int64_t amount;
};

/* `count` chunks that ask for the same. */
struct part {
    size_t first, count; /* among the request's chunks */
    VEC(struct claim) claims;
    VEC(struct condition *) conditions; /* what a node must have, but keeps */
    VEC(struct filter *) filters;       /* the job's and the chunk's */
    bool suspended; /* its chunks have their claims, and are no tenants of their nodes */
};

struct request_text {
    const char *queue, *select;
    const char *place, *filter; /* may be NULL */
    const char *avoid;          /* NULL, or names of nodes, joined by commas */
    const char *keys;           /* its queue's node_group_key, or NULL */
    bool in_reservation;        /* then only place=group gives it placement sets */
};

struct request {
    struct filters *filters;
    const struct bitmap *queue_nodes;
    strings avoided; /* names of nodes */
    VEC(struct part) parts;
    size_t chunk_count;
    struct place place;
    struct placement_sets *sets; /* of place=group, or else of the site's keys; may be NULL */
    bool may_span;               /* if none of those could ever hold it */
    bool spans;                  /* that is so, as fit_cache_judge_span last found */
    uint64_t span_judged_at;     /* the cluster's stamp then */
    char *fault;     /* why it cannot be placed at all, such as a resource that was deleted */
    int64_t overrun; /* how long a job may go on after its soft_walltime */
};

/* A request with a fault still has the claims that could be read, since it may be running. */
struct request *request_create(const struct request_text *text, struct filters *filters);
void request_free(struct request *request);

/* Compiles its filters, which only placing needs. False if it has a fault. */
bool request_prepare(struct request *request);

/* The sets of which it must keep to one, or NULL. */
static inline struct placement_sets *request_sets(const struct request *request)
{
    return request->spans ? NULL : request->sets;
}

/* The same, but NULL if they only order the nodes: any one node is in some set, unless sets must be
 * explicit. */
static inline struct placement_sets *request_binding_sets(const struct request *request)
{
    struct placement_sets *sets = request_sets(request);
    return sets && (request->chunk_count > 1 || sets->grouping->explicit_only) ? sets : NULL;
}

/* Adds `count` chunks to a row of consumables, or takes them away. */
static inline void part_add_claims(const struct part *part, int64_t count, int64_t *row)
{
    vec_each(claim, &part->claims)
        amount_book(&row[claim->slot], claim->amount, count);
}

/* What is left of a part while its job is suspended. The caller frees its claims. */
struct part part_when_suspended(const struct cluster *cluster, const struct part *part,
                                const char *released);

/* Chunks of one part that follow each other on one node. Zeroed is before the first. */
struct stretch {
    const struct part *part;
    size_t node, count;
    size_t next; /* the chunk after them */
};

/* Steps through a placement, which has a node for each chunk, and skips those that are GONE_NODE.
 */
bool request_next_stretch(const struct request *request, const node_list *nodes,
                          struct stretch *stretch);

/* The nodes of its queue that it does not avoid. */
struct bitmap request_allowed(const struct request *request);

/* The nodes that pass all of the part's tests that do not depend on occupancy. */
struct bitmap request_eligible(const struct request *request, const struct part *part);

/* Whether a node is one of those. */
bool part_is_eligible(const struct request *request, const struct part *part, size_t node);

/* The cluster's stamp when a node last changed in a way that could make it fit the idle cluster, or
 * cease to. */
uint64_t request_changed_at(const struct request *request);
