/* Gives each job GPUs of its own. A claim is a symbolic link to the run's record, so it outlasts
 * the agent and the shepherd, as the job's processes may, and is void once the record has gone. */
#pragma once

#include "mom/contain/hardware.h"
#include "mom/messages.h"

/* Gives the lowest free places in `present`, the host info's list, which the host's nodes share. If
 * that is empty, the indices are this node's own, and the server alone limits them. */
bool gpus_claim(const char *node, struct run_key key, wire_list present, size_t wanted,
                number_list *indices, struct error *err);

/* Makes the claims that were taken under earlier host info hold for the same cards. */
void gpus_carry_over(wire_list earlier, const struct gpu_list *gpus);

void gpus_release(const char *node, struct run_key key);

/* After gpus_release: takes those that are free of the ones that it had. True once it has all. */
bool gpus_claim_again(const char *node, struct run_key key, wire_list present,
                      const number_list *indices);
