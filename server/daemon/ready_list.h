/* The channels of daemons that share a line of the fair queue, and are read one in each turn. The
 * kernel keeps the list of those with input, so thousands can wait at no cost to the loop. */
#pragma once

#include "common/net/channel.h"
#include "server/daemon/fair_queue.h"

struct ready_list *ready_list_create(struct ev_loop *loop, struct fair_queue *fair_queue,
                                     enum daemon_line line);

/* It must be empty. */
void ready_list_destroy(struct ready_list *list);

/* The channel is not throttled, and is removed before it is closed. If the kernel has no room for
 * it, the loop goes on reading it. */
void ready_list_add(struct ready_list *list, struct channel *channel);
void ready_list_remove(struct ready_list *list, const struct channel *channel);
