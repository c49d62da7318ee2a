/* Applies a change of a node in place: to its row, to the verdicts on it that read what changed,
 * and to its room. It then counts as an end on that node. */
#pragma once

#include "sched/state/mirror.h"

/* Take the messages `node` and `node.gone`. */
void node_put(struct mirror *mirror, const wire_value *message);
void node_remove(struct mirror *mirror, const wire_value *message);
