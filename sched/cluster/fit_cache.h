/* Whether one request fits in the present. It follows the list of changes, so that a request that
 * did not fit is tried again only when that could end differently. It is small, and quickly made.
 */
#pragma once

#include "sched/cluster/occupancy.h"

enum feasibility {
    FEASIBILITY_UNKNOWN,
    FEASIBLE,
    INFEASIBLE,
};

struct fit_cache {
    const struct request *request;
    struct occupancy *occupancy;
    bool reads_occupancy; /* through a filter; then a start can make it fit */

    struct bitmap barred; /* zeroed if there are none */

    /* When blocked, part `scarce` still lacks room for at least `missing` chunks. If that is 0, the
     * parts fit one by one but not together. */
    bool blocked;
    size_t scarce, missing;
    uint64_t seen; /* the stamp of the last change that those show */

    enum feasibility feasibility;
    uint64_t feasibility_at; /* the cluster's stamp when that was last known to hold */

    /* In that era of the calendar, bookings left it no room from now until that time. */
    uint64_t crowded_in;
    int64_t crowded_until;
};

/* Both arguments must outlive it. */
struct fit_cache *fit_cache_create(struct request *request, struct occupancy *occupancy);
void fit_cache_free(struct fit_cache *fit);

/* Takes a node out for good. */
void fit_cache_bar(struct fit_cache *fit, size_t node);

/* Whether it failed to fit, and nothing has changed since that could help. */
bool fit_cache_is_blocked(struct fit_cache *fit);

/* Books nothing. `nodes` is as for place_chunks. */
bool fit_cache_place(struct fit_cache *fit, node_list *nodes);

/* Whether it would fit if every node were up and free, as they are in `idle`. */
enum feasibility fit_cache_feasibility(struct fit_cache *fit, struct occupancy *idle);

/* Decides whether its request, which is given again, spans placement sets. Call it before any other
 * use after a node has changed. */
void fit_cache_judge_span(struct fit_cache *fit, struct request *request, struct occupancy *idle);

/* For each part, the eligible nodes that are not barred. Use bitmaps_free. */
struct bitmap *fit_cache_eligible(const struct fit_cache *fit);

/* The same, without most of those that have no room now. The others need fit_cache_passes. */
struct bitmap *fit_cache_candidates(const struct fit_cache *fit);

/* A part_test, whose context is a fit cache: whether the filters accept the node at present. */
bool fit_cache_passes(const void *context, const struct part *part, size_t node);

/* For each part, the eligible nodes that its filters could ever accept. Use bitmaps_free. */
struct bitmap *fit_cache_reach(const struct fit_cache *fit);
