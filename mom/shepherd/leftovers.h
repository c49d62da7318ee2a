/* Ends and counts what a job's top process leaves running. Through the server, the first node has
 * the others do the same, and learns their count before it delivers the error file. */
#pragma once

#include "mom/shepherd/run_state.h"

/* The top process has ended by itself: here, or for a sister on the first node. */
void leftovers_await(struct run_state *self);

/* Counts those that are about to be killed, unless they were ordered to end. */
void leftovers_count(struct run_state *self);

void leftovers_add(struct run_state *self, int64_t count);

/* No process is left on this node. False while the count of the others is still to come. */
bool leftovers_settle(struct run_state *self);

/* `count` is the sisters'. */
void leftovers_obey_clear(struct run_state *self, int64_t count);

/* The caller frees it. */
char *leftovers_describe(const struct run_state *self);
