/* A run that has nodes to itself gets, and is charged for, all that those have. It has a shape of
 * its own that says so, and everything that books, limits or reports a run goes by that. */
#pragma once

#include "server/model/vnode.h"

/* Whether a run on these nodes, one for each chunk, has any of them to itself. */
bool takes_whole_nodes(struct server *server, struct shape *shape, struct vnode *const *vnodes);

/* The shape of a run on these nodes, one for each chunk. Each of these gives the caller a hold. */
struct shape *whole_nodes_shape(struct server *server, struct shape *shape,
                                struct vnode *const *vnodes);

/* `changed`, with the amounts of the run's `present` shape. */
struct shape *whole_nodes_keep(struct server *server, struct shape *changed,
                               const struct shape *present);

/* The least Resource_List that any nodes would give it for what its `place` asks. It lies in the
 * shape. */
const props *whole_nodes_least(struct server *server, struct shape *shape);

/* Refuses a shape for which even the smallest nodes are above the queue's resources_max. */
bool whole_nodes_within_limits(struct server *server, struct shape *shape, const char *queue,
                               struct error *err);
