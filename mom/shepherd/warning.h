/* The signal of `-W signal=`, which tells a job that its walltime is about to end. */
#pragma once

#include "mom/shepherd/run_state.h"

/* Sends it if it is due, with `left_ms` of the walltime left. A longer walltime makes it due again.
 * Gives the ms until the next call, at most `left_ms`. */
int64_t warning_follow(struct run_state *self, int64_t left_ms);
