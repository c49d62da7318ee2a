/* What follows a run that has ended for a cause: the first unused fallback that names it, or else
 * a retry. server/model/recovery.h keeps the choice, which is stored with the end of the run. */
#pragma once

#include "server/model/recovery.h"

/* For a run that has its results. False if nothing follows but what would without fallbacks. */
bool fallback_choose(struct server *server, struct run *run);

/* The ends on its node after which the run is expected to have another, as a list of causes, or
 * NULL. The node must know, so as to keep its output off the final path. The caller frees it. */
char *run_expected_retries(struct server *server, const struct run *run);

/* Adds to what the comment of its end says. */
void run_add_note(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);
