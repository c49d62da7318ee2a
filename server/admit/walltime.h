/* The rules for walltime, min_walltime and max_walltime. */
#pragma once

#include "server/model/shape.h"
#include "server/request/request.h"

/* Whether it has a walltime or a max_walltime. */
bool walltime_is_given(const props *asked);

/* Warns of a limit of 0, and of one that another makes idle. */
void walltime_warn(struct request *request, const props *asked);

/* Settles the bounds in a Resource_List that has min_walltime or max_walltime. `longest` is the
 * queue's maximum, and may be NULL. */
bool walltime_settle_bounds(const props *asked, const char *longest, props *list,
                            struct error *err);

/* A hold on the shape that a run of this one has. `seconds` is what the scheduler chose for one
 * that shrinks to fit, or 0 for the longest. */
struct shape *shape_for_run(struct server *server, struct shape *shape, int64_t seconds);

/* Whether every member that is picked by its finish has a time to go by. */
bool walltime_suits_pick(const char *pick, const struct shape *shape, struct error *err);

/* Whether a job's `signal`, which may be NULL, falls within the walltime. That may be unknown until
 * the member has been routed. */
bool walltime_suits_signal(const struct server *server, const char *signal,
                           const struct shape *shape, struct error *err);

/* Refuses one of 0. */
bool soft_walltime_check(const char *text, struct error *err);

/* Checks the list's soft_walltime against its walltime. One that is only a default, which the job's
 * owner cannot change, is dropped where it does not suit. */
bool walltime_settle_soft(const props *asked, props *list, struct error *err);
