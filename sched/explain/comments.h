/* The comments of waiting jobs, by shape. Each is sent when it is found to have changed. A pass
 * looks at all of a short queue, and at the newest jobs of a long one. For the rest, a listing
 * asks. */
#pragma once

#include "sched/state/mirror.h"

/* Makes a pass, and adds its `reason` frames. */
void run_pass_with_comments(struct mirror *mirror, struct writer *out);

/* Writes those that an `explain` asks for, within its payer's share. No change has come since the
 * last pass. */
void write_comments(struct mirror *mirror, const wire_value *question, struct writer *out);
