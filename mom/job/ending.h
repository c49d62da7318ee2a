/* How a run ended. */
#pragma once

#include "mom/messages.h"

/* Whether the job may run again. Tools take a file at the final path as the end of the job, so such
 * a run must not put it there. */
bool may_run_again(const struct ending *ending);

/* Adds a remark to those that the job's comment gets. */
PRINTF_LIKE(2, 3) void add_note(struct buf *note, const char *format, ...);
