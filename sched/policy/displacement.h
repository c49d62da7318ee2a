/* An ordinary job is planned as if there were no scavengers. When it starts, it takes what is idle
 * if it can, and otherwise displaces the scavengers that started last. */
#pragma once

#include "sched/state/stops.h"

enum leeway {
    LEEWAY_NONE,   /* it keeps its nodes, since others have planned around those */
    LEEWAY_POLICY, /* it may move to any that the calendar allows */
    LEEWAY_ANY,    /* an operator starts it, whatever the calendar and the limits say */
};

/* Fills `in_way` with the scavengers that must stop for the offer, which starts now, and may give
 * that other nodes. False if no choice of them lets it start. */
bool scavengers_in_way(struct mirror *mirror, struct offer *offer, enum leeway leeway,
                       run_list *in_way);

/* Whether the offer would still be done before all that is booked, should those take their whole
 * kill_delay. */
bool offer_can_await(struct mirror *mirror, const struct offer *offer, const run_list *in_way);

/* It is requeued, or deleted if it cannot be. */
void add_scavenger(victim_list *victims, const struct run *run);

/* What the offer takes from limits. It may point to `whole`, which the caller frees. */
struct limit_claim claim_of_offer(const struct mirror *mirror, const struct offer *offer,
                                  props *whole);
