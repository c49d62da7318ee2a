/* A job that no placement set could ever hold may span them, and the index files it as such. When
 * nodes change, that is checked again shape by shape, at a bounded pace. */
#pragma once

#include "sched/state/mirror.h"

/* Makes the cluster stale if a shape is filed wrongly. */
void spanning_review(struct mirror *mirror);

/* Whether another step has more of that to do. */
bool spanning_is_unsettled(const struct mirror *mirror);
