/* All that a start uses up apart from nodes, over time: copies of the pools, the run limits and
 * arrays' max_run_subjobs. Each is kept as a pool, so that one search serves for all. */
#pragma once

#include "sched/state/mirror.h"

struct plan_pools {
    struct mirror *mirror;
    struct plan_pool *by_key;
    VEC(struct run *) runs; /* each is on loan until it is counted */
    size_t counted;
    unsigned scopes;            /* of all run limits; see limiter_scopes */
    struct claimant *claimants; /* those whose limits the plan may need */
};

/* As they are at this moment. */
struct plan_pools plan_pools_open(struct mirror *mirror);
void plan_pools_free(struct plan_pools *pools);

/* Call it for each job that may be laid out, before any run is counted. */
void plan_pools_expect(struct plan_pools *pools, const struct candidate *job);

/* Counts up to `most` more of that moment's runs against the limits that they share with those
 * jobs. True if none is left. */
bool plan_pools_count_runs(struct plan_pools *pools, size_t most);

/* What the offer takes from them. Without nodes, that is what its member asks for. The caller frees
 * the list. */
draw_list plan_pools_draws(struct plan_pools *pools, const struct offer *offer);

/* Turns draws on the real pools into draws on the copies. */
void plan_pools_adopt(struct plan_pools *pools, draw_list *draws);
