/* What a chunk asks its node to have and does not use up, such as model=epyc. Each distinct one
 * has one set of nodes. */
#pragma once

#include "common/pbs/select.h"
#include "sched/cluster/filter.h"

struct condition {
    struct selection selection;
    struct chunk_need need;
    struct filters *filters;
    size_t holders;
    UT_hash_handle hh;
    char name[]; /* RESOURCE=VALUE */
};

/* It is valid until the cluster becomes stale. Release each that was acquired. */
struct condition *condition_acquire(struct filters *filters, const struct chunk_need *need);
void condition_release(struct condition *condition);

const struct bitmap *condition_nodes(struct condition *condition);
