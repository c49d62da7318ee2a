/* A run, split among its nodes so that the parts add up to the whole. */
#pragma once

#include "common/pbs/charge.h"

struct node_share {
    const char *node;
    bool is_first;           /* it counts the job, the run and the wait */
    double of_cpus, of_gpus; /* from 0 to 1 */
    int64_t paid;
};

struct node_shares {
    VEC(struct node_share) list; /* one for each chunk, so a node may have several */
    strings nodes;               /* which the list borrows */
};

static inline struct node_share node_share_whole(const struct charge *charge)
{
    return (struct node_share){"", true, 1, 1, charge->paid};
}

/* The charge must have its record. If that names no node, the node "" has it all. */
struct node_shares node_shares_of(const struct charge *charge);
void node_shares_free(struct node_shares *shares);
