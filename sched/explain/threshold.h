/* Tells the server which members are under job_sort_formula_threshold. That is no matter of a
 * shape, as other comments are. */
#pragma once

#include "sched/state/mirror.h"

/* Writes some of the mirror's `threshold_news`. */
void report_threshold(struct mirror *mirror, struct writer *out);
