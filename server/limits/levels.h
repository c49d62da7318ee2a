/* A level is the server or a queue, with its limiters. One without limits takes no room. */
#pragma once

#include "common/pbs/start_limits.h"
#include "server/model/object.h"

/* The name of the server's level, which no queue can have. */
#define WHOLE_SERVER ""

const char *limit_level_of(const struct object *object);

/* These two give NULL if the level has no such limits. */
const struct limiters *limit_level_limiters(const struct server *server, const char *name);
struct limiter *limit_level_limiter(const struct server *server, const char *name,
                                    enum limit_kind kind);

/* Those that a run in the queue counts against. */
struct start_limits limit_levels_for(const struct server *server, const char *queue);

/* Whether its limits of a kind from `first` to `last` are no longer those that were read. */
bool limit_level_is_outdated(const struct server *server, const struct object *object,
                             enum limit_kind first, enum limit_kind last);

/* If any of the object's limits has changed, reads those of the kinds from `first` on, with nothing
 * used. True if it has done so, and some limit looks at what is queued. */
bool limit_level_read(struct server *server, const struct object *object, enum limit_kind first);

/* For a queue that is deleted. */
void limit_level_forget(struct server *server, const char *name);
void limit_levels_free(struct server *server);
