/* The order in which node_sort_key wants nodes filled. It follows one usage. */
#pragma once

#include "sched/usage.h"

/* NULL if the keys, which may be NULL, name no resource. Valid as long as the usage. */
struct ranking *ranking_create(const char *keys, const struct usage *usage);
void ranking_free(struct ranking *ranking);

/* Every node, the preferred first. */
const node_list *ranking_nodes(struct ranking *ranking);

/* A copy, in which each list is in that order, and the lists in that of their first nodes. */
node_lists ranking_sort(struct ranking *ranking, const node_lists *lists);
