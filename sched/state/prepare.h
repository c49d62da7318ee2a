/* Before a request can be placed, its filters are compiled and tried on the nodes, and each of its
 * parts is matched against them, which can take minutes for one job. So that is done a step at a
 * time, within the owner's filter budget, and what is not ready is left out of the passes
 * meanwhile. */
#pragma once

#include "sched/state/mirror.h"

/* Whether using the shape now needs no preparation. */
bool shape_is_prepared(const struct mirror *mirror, const struct shape *shape);

/* Each does what the owner's budget allows. True if all is done. */
bool prepare_shape(struct mirror *mirror, const char *owner, struct shape *shape);

bool prepare_job(struct mirror *mirror, const struct candidate *candidate);
