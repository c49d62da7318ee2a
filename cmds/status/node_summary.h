/* pbsnodes --summary: a line for each kind of node. */
#pragma once

#include "cmds/cli/output.h"
#include "cmds/status/node_kinds.h"
#include "common/proto/requests.h"

void node_summary_add(kinded_nodes *nodes, const struct listed_object *node);

/* Frees the nodes. In JSON, each kind is named after its first node. */
void node_summary_print(struct output *output, kinded_nodes *nodes, const resource_table *defined);
