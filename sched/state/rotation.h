/* round_robin: within a band of levels, queues take turns.
 *
 * That order changes with every start, so it is no part of the turns. Those only keep each queue's
 * jobs together, in a rota, and whoever serves them deals from the rotas. A set is in the rota of
 * its first member's queue. */
#pragma once

#include "sched/state/jobs.h"

struct rota {
    uint64_t went_at; /* by the rotation's clock; the earliest goes first */

    /* For one pass. */
    uint64_t goes_at; /* the same, with slots as turns too */
    bool has_slot, has_served;
    struct turn served; /* if it has, its members before this have had their turn */
};

/* Zeroed is off. */
struct rotation {
    bool on;
    VEC(struct rota) rotas; /* by number. Reservations and the front share the first */
    uint64_t clock;
};

void rotation_switch(struct rotation *rotation, bool on);

/* The job's rota, for its levels. */
int64_t rotation_enrol(struct rotation *rotation, const struct candidate *job);

static inline struct rota *rota_of(const struct rotation *rotation, const struct turn *turn)
{
    return &rotation->rotas.items[turn->level->rota];
}

void rotation_begin_pass(struct rotation *rotation);

/* The job with this turn has started, or else has taken a slot. */
void rotation_advance(struct rotation *rotation, const struct turn *turn, bool started);

/* Like strcmp, of their editions and bands. */
int turn_compare_bands(const struct turn *a, const struct turn *b);

/* Whether the pass would serve `a` first, if both were at the heads of their rotas. */
bool rotation_before(const struct rotation *rotation, const struct turn *a, const struct turn *b);
