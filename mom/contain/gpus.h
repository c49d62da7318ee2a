/* Gives each job GPUs of its own. A claim is a symbolic link to the run's record, so it outlasts
 * the agent and the shepherd, as the job's processes may, and is void once the record has gone. */
#pragma once

#include "mom/contain/hardware.h"
#include "mom/run_key.h"

/* The lowest free indices. `present` is how many the host has, which its nodes share. If that is
 * none, the indices are this node's own, and the server alone limits them. */
bool gpus_claim(const char *node, struct run_key key, size_t present, size_t wanted,
                number_list *indices, struct error *err);

void gpus_release(const char *node, struct run_key key);
