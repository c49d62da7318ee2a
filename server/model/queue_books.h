/* What the active runs of each queue hold, kept as they come and go, so that no listing has to look
 * at them. A resource's definition cannot change while a run names it. */
#pragma once

#include "server/model/object.h"

/* Counts an active run in with a `sign` of 1, or out with -1, by its present state. */
void queue_book(struct server *server, const struct run *run, int sign);

int64_t queue_assigned(const struct queue *queue, const struct resource *resource);
