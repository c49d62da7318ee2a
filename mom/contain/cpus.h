/* Gives each job cpus of its own. A claim is a lock on one byte of a file that the agents of a host
 * share, so it lasts as long as the shepherd, whatever becomes of the agent. */
#pragma once

#include "common/base/wire.h"
#include "mom/contain/hardware.h"

/* `wanted` of the cpus in `free_cpus`, which has a list for each NUMA domain: from the fullest
 * domain that has enough, or else from as few as may be. None if there are too few. */
number_list cpus_choose(const number_list *free_cpus, size_t domains, size_t wanted);

/* Gives the descriptor that holds the claim, or -1 if there are not that many free. */
int cpus_claim(wire_list domains, size_t wanted, number_list *cpus);

/* `claims` is what cpus_claim gave, and stays open. */
void cpus_release(int claims);

/* True if it has got the same cpus. Otherwise `cpus` has others, or none if too few are free. */
bool cpus_claim_again(int claims, wire_list domains, size_t wanted, number_list *cpus);
