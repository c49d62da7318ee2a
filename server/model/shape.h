/* What a member asks of which queue. Members that ask the same share one shape, which never
 * changes, so the scheduler can treat them as one. Where each job asks for its own amounts, shapes
 * are most of the server's memory: so each is one block, and only a few have a cache. */
#pragma once

#include "common/pbs/place.h"
#include "common/pbs/select.h"
#include "server/model/server.h"

struct shape {
    int64_t number;
    const char *queue;
    props asked;        /* as the user gave it, for when it is admitted again */
    props resources;    /* Resource_List: with defaults and sums */
    const char *select; /* with every chunk's defaults */

    const char *reason;       /* why its members wait, from the scheduler */
    int64_t within_limits_at; /* the last edition of the configuration whose limits it passed */
    struct shape_cache *cache;
    uint32_t holders, hash;
    uint32_t stored_size; /* in a record */
    int mirrored;
    struct prop items[]; /* of `resources`, then of `asked`; the two may overlap */
};

/* What was worked out from a shape. It lasts until shapes_trim or shapes_drop_caches. */
struct shape_cache {
    struct shape *shape;
    select_spec chunks; /* see shape_chunks */
    props least;        /* see whole_nodes_least */
    int64_t least_at;   /* the edition of the cluster that it holds for */
    struct buf encoded; /* empty, or as records hold it */
    struct shape_cache *prev, *next;
};

/* These give the caller a hold on the shape. get_shape gives NULL if it is missing or damaged. */
struct shape *shape_make(struct server *server, const char *queue, const props *asked,
                         const props *resources, const char *select);
struct shape *get_shape(struct server *server, const wire_value *record);
struct shape *shape_hold(struct shape *shape);

/* A record's field "shape", unless it is NULL. */
void put_shape(struct writer *out, const struct shape *shape);

struct shape *shape_find(const struct server *server, int64_t number);

/* What the same request last came to in that queue, with a hold on it, or NULL. It must be
 * forgotten whenever defaults, limits or resources may have changed. */
struct shape *shape_recall(struct server *server, const char *queue, const props *asked);
void shape_note_admitted(struct server *server, struct shape *shape);
void shapes_forget_admitted(struct server *server);

/* Accepts NULL. */
void shape_release(struct server *server, struct shape *shape);

/* The parsed select. In a finished job's, a resource that is no longer defined is NULL. */
const select_spec *shape_chunks(struct server *server, struct shape *shape);

struct shape_cache *shape_cache(struct server *server, struct shape *shape);

/* Drops the oldest caches, if there are many. Call it only between events. */
void shapes_trim(struct server *server);

/* Must follow any change to the resources' definitions. */
void shapes_drop_caches(struct server *server);

struct place shape_place(const struct shape *shape);
bool shape_is_exclusive(const struct shape *shape);

bool shape_names_resource(struct server *server, struct shape *shape, const char *name);

/* 0 if the chunk does not name the resource. */
int64_t chunk_amount(const struct chunk *chunk, const char *name);
