/* A job is charged for all of the nodes that it has to itself, so whether a limit lets it start
 * depends on which nodes it gets. */
#pragma once

#include "sched/state/mirror.h"

/* The Resource_List that the server gives a run on these nodes. Empty if it shares them all. The
 * shape's cache is valid. */
props whole_nodes_charge(const struct cluster *cluster, const struct shape *shape,
                         const node_list *nodes);

/* Whether resources_max and the run limits allow the offer's charge. */
bool whole_nodes_are_allowed(const struct mirror *mirror, const struct offer *offer,
                             struct limit_breach *breach);

/* That, and whether the pools have enough for it. */
bool whole_nodes_affordable(struct mirror *mirror, const struct offer *offer,
                            struct limit_breach *breach);

/* A bit for each sharing_word with which a job may keep within the limit of an overcharge on one of
 * these nodes: now, or with `later`, at any time. */
unsigned whole_nodes_spared(const struct mirror *mirror, const struct bitmap *nodes, bool later,
                            const struct limit_breach *breach);

/* Fills in the offer from the fit cache's nodes, with a start before `before`. */
typedef bool offer_search(struct mirror *mirror, struct fit_cache *fit, int64_t before,
                          struct offer *offer);

/* While the offer is not affordable, searches again without its largest nodes, and then without
 * its smallest. If that comes to nothing, it notes the breach in the shape. */
bool whole_nodes_economize(struct mirror *mirror, offer_search *search, int64_t before,
                           struct offer *offer);
