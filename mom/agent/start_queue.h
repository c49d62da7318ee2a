/* Lets only a few runs for each cpu be starting at once. More would start no sooner, and each would
 * need a new shepherd. One that waits a moment can have the shepherd that a short job has left. */
#pragma once

#include <ev.h>

#include "mom/messages.h"

struct start_queue;

struct start_queue *start_queue_open(struct ev_loop *loop, size_t width,
                                     void (*start)(void *context, struct run_key key,
                                                   struct bytes order),
                                     void *context);

/* Runs that still wait have left no trace, so the server orders them again. */
void start_queue_close(struct start_queue *queue);

/* Runs start in the order in which they are added. */
void start_queue_add(struct start_queue *queue, struct run_key key, struct bytes order);

/* The run has started or failed. It may be said again. */
void start_queue_note_start(struct start_queue *queue, struct run_key key);
