/* A thread that does blocking work for an event loop, one task at a time and in order. */
#pragma once

#include <ev.h>

struct offload;

struct offload *offload_create(struct ev_loop *loop);

/* `work` runs on the thread, and may touch nothing but `task`. Then `done`, unless it is NULL,
 * runs on the loop. */
void offload_run(struct offload *offload, void (*work)(void *task), void (*done)(void *task),
                 void *task);

/* Finishes the tasks that are waiting. */
void offload_destroy(struct offload *offload);
