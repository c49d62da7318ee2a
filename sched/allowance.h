/* How much of the far future an ordinary user may reserve. A job without a walltime cannot start
 * on anything that is reserved, however far off, so some of the cluster has to stay clear. */
#pragma once

#include "sched/reservations.h"

/* Whether the reservation, if it had these nodes, would leave its owner within that. */
bool allowance_covers(struct mirror *mirror, const struct reservation *reservation,
                      const node_list *nodes, struct error *err);
