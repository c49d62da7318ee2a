/* Shares the server between ordinary users. Their connections are read, and their requests run,
 * only in turns, and each user has one line for those. So whoever floods the server waits behind
 * their own requests, and everyone else behind about one of them. A user's line stands still
 *   - for the rest of a pass of the loop, once it has had its slice;
 *   - until the next batch, once it has had its part of this one;
 *   - while a few of its requests are waiting for history, the checker or the scheduler;
 *   - for a rest, after one turn or one commit that kept the others waiting.
 * The agents share a line, and the scheduler has one. These get longer slices, and past their part
 * of a batch they only slow down. */
#pragma once

#include <ev.h>
#include <stdbool.h>
#include <stddef.h>

struct fair_queue;

enum daemon_line {
    LINE_OF_AGENTS,
    LINE_OF_SCHEDULER,
    DAEMON_LINES,
};

/* One connection's place. */
struct turn {
    struct line *line;
    void (*take)(void *context);
    void *context;
    bool consulting;
    struct turn *prev, *next; /* `prev` is set while it is in line */
};

struct fair_queue *fair_queue_create(struct ev_loop *loop);

/* Every turn must have left. */
void fair_queue_destroy(struct fair_queue *fair_queue);

void turn_join(struct fair_queue *fair_queue, struct turn *turn, const char *user,
               void (*take)(void *context), void *context);

void turn_join_daemons(struct fair_queue *fair_queue, struct turn *turn, enum daemon_line line,
                       void (*take)(void *context), void *context);

/* Safe inside `take`, and for a zeroed turn. */
void turn_leave(struct turn *turn);

/* Gets in line, unless it is. `first` is for one that has waited once already. */
void turn_ask(struct turn *turn, bool first);

/* Counts a request's bytes towards its user's part of the batch. */
void turn_count_bytes(const struct turn *turn, size_t size);

/* One that consults leaves the line, and stays out of it: a user who could hang up meanwhile could
 * pile up questions without end. */
void turn_set_consulting(struct turn *turn, bool consulting);

/* Gives each user a slice. Call it once in each pass of the loop. */
void fair_queue_run(struct fair_queue *fair_queue);

/* Makes the loop pass again as soon as a line can move. Call it before the loop waits. */
void fair_queue_plan(struct fair_queue *fair_queue);

/* What the turns so far have changed is on its way to the database, or there already. */
void fair_queue_end_batch(struct fair_queue *fair_queue);
void fair_queue_committed(struct fair_queue *fair_queue, double seconds);
