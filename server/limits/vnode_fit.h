/* Checks a placement against the server's own books, by the rules of common/pbs/fit.h. `vnodes` has
 * one for each chunk of the shape. nfilter and place=group are left to the scheduler. */
#pragma once

#include "server/model/vnode.h"

/* Whether they take the shape's queue, meet its conditions, and are arranged as it asks. */
bool vnodes_suit(struct server *server, struct shape *shape, struct vnode *const *vnodes);

/* Whether they have the amounts free, and sharing lets the shape onto them. */
bool vnodes_have_room(struct server *server, struct shape *shape, struct vnode *const *vnodes);

/* Whether idle vnodes could hold each part of its select, taken by itself. */
bool vnodes_seem_large_enough(struct server *server, struct shape *shape);

/* Whether the vnode takes jobs of this queue. */
bool vnode_serves(struct server *server, const struct vnode *vnode, const char *queue);

/* Whether a run that is preempting fits beside what is in use now. An operator may have taken some
 * of what was kept for it. */
bool vnodes_can_bear(struct server *server, const struct run *run);
