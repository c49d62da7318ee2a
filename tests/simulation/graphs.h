/* Dependencies: what users ask for, and the checks on it. They go by what the database has, so they
 * hold at whichever commit the server dies. */
#pragma once

#include "db/rows.h"
#include "tests/simulation/truth.h"

/* Has a new job wait for a few earlier ones. Gives its `depend`, or NULL. The caller frees it. */
char *graphs_draw_needs(struct job *job);

/* Call it once the promises have seen the batch. */
void graphs_check(const struct batch *batch);
