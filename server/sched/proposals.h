/* What the scheduler says. It only proposes: each plan is checked against the live state, and
 * gets an answer. */
#pragma once

#include "server/model/vnode.h"

void scheduler_report(struct server *server, const struct message *message);

/* The usable nodes that a list names, one for each chunk of the member. NULL if there is no such
 * list, or it does not fit there. The caller frees the array. */
struct vnode **vnodes_proposed(struct server *server, const struct member *member, wire_list names);
