#include "server/limits/levels.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "server/model/reservation.h"

struct limit_level {
    const char *name;
    props attributes; /* that they were read from */
    struct limiters limiters;
    UT_hash_handle hh;
};

static struct limit_level *limit_level_find(const struct server *server, const char *name)
{
    struct limit_level *level = NULL;
    HASH_FIND_STR(server->limit_levels, name, level);
    return level;
}

struct limiter *limit_level_limiter(const struct server *server, const char *name,
                                    enum limit_kind kind)
{
    const struct limit_level *level = limit_level_find(server, name);
    return level ? level->limiters.of[kind] : NULL;
}

const struct limiters *limit_level_limiters(const struct server *server, const char *name)
{
    const struct limit_level *level = limit_level_find(server, name);
    return level ? &level->limiters : NULL;
}

struct start_limits limit_levels_for(const struct server *server, const char *queue)
{
    if (!server->limit_levels)
        return (struct start_limits){0};
    const char *home = queue_home(server, queue);
    return (struct start_limits){{limit_level_limiters(server, queue),
                                  home == queue ? NULL : limit_level_limiters(server, home),
                                  limit_level_limiters(server, WHOLE_SERVER)}};
}

const char *limit_level_of(const struct object *object)
{
    return object->kind == KIND_QUEUE ? object->name : WHOLE_SERVER;
}

bool limit_level_is_outdated(const struct server *server, const struct object *object,
                             enum limit_kind first, enum limit_kind last)
{
    const struct limit_level *level = limit_level_find(server, limit_level_of(object));
    for (enum limit_kind kind = first; kind <= last; kind++)
        if (limits_differ(kind, level ? &level->attributes : &(props){0}, &object->attributes))
            return true;
    return false;
}

bool limit_level_read(struct server *server, const struct object *object, enum limit_kind first)
{
    struct limit_level *level = limit_level_find(server, limit_level_of(object));
    if (!limit_level_is_outdated(server, object, first, LIMIT_POOL))
        return false;
    if (!level) {
        level = NEW(struct limit_level);
        level->name = intern(limit_level_of(object));
        HASH_ADD_KEYPTR(hh, server->limit_levels, level->name, strlen(level->name), level);
    }
    props_free(&level->attributes);
    level->attributes = props_copy(&object->attributes);
    limiters_read(&level->limiters, first, *level->name ? level->name : NULL, &object->attributes,
                  &server->config.resources);
    return level->limiters.of[LIMIT_QUEUED] || level->limiters.of[LIMIT_THRESHOLD];
}

static void limit_level_free(struct limit_level *level)
{
    limiters_free(&level->limiters);
    props_free(&level->attributes);
    intern_release(level->name);
    free(level);
}

void limit_level_forget(struct server *server, const char *name)
{
    struct limit_level *level = limit_level_find(server, name);
    if (!level)
        return;
    HASH_DEL(server->limit_levels, level);
    limit_level_free(level);
}

void limit_levels_free(struct server *server)
{
    table_clear(server->limit_levels, limit_level_free);
}
