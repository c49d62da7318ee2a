/* Work that grows with the queue is done in slices, between other events. There is one slice for
 * each commit, just before its batch is taken. So no batch grows large, and a little work shares
 * the commit of its cause. Nothing here is stored: store the cause, and begin again at the next
 * start. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct server;
struct work;

/* Does one small piece, and says whether more is left. The last may free the work. */
typedef bool (*work_step)(struct server *server, struct work *work);

/* A part of its user's struct, which CONTAINER_OF finds. Zeroed is idle. */
struct work {
    work_step step;
    struct work_line *line; /* NULL unless it waits */
    struct work *prev, *next;
};

#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* The unit is one step, or one look at a job: well under a microsecond. */
enum {
    COST_OF_CHANGE = 20, /* to a job or a run, which is then stored */
    SLICE_SIZE = 10000,
};

struct slices {
    struct work_line *lines, *turns; /* by owner; in the order of their turns */
    int64_t size, left;
};

/* Does nothing if the work waits already. `owner` is an interned name: one user's works are done in
 * order, and users take turns. With NULL, the work has turns of its own. */
void slices_add(struct server *server, struct work *work, work_step step, const char *owner);

/* Does nothing unless the work waits. */
void slices_drop(struct server *server, struct work *work);

/* False during its own steps. */
bool work_is_queued(const struct work *work);

/* For what a step does beyond the one unit that it costs. job_refresh pays for itself. */
void slice_spend(struct server *server, int64_t cost);

void slices_run(struct server *server);
bool slices_are_pending(const struct server *server);

/* Drops every work. Call it before they are freed. */
void slices_clear(struct server *server);
