/* What shapes cost. A price is evaluated when it is needed, so a shape keeps none. */
#pragma once

#include "hooks/price.h"
#include "sched/state/jobs.h"

struct prices {
    const props *server;
    const struct cluster *cluster;
    struct pricer pricer;
    /* By a job's word on sharing and by slot: the least that it takes of a node with cpus. */
    VEC(int64_t) smallest[SHARING_WORDS];
};

void prices_clear(struct prices *prices);

/* Takes the sizes of the nodes anew. True if that changes what some shape costs at least. */
bool prices_measure_nodes(struct prices *prices);

/* As charge_formula_of. */
const char *shape_formula(const struct prices *prices, const struct shape *shape);

/* The price of an hour if the shape is charged `charge`, or UNPAYABLE. */
int64_t shape_price(struct prices *prices, const struct shape *shape, const props *charge);

/* What a start of a prepared shape costs at least, whichever nodes it gets; or UNPAYABLE. */
int64_t shape_least_cost(struct prices *prices, const struct shape *shape);
