/* How long a job with a soft_walltime is expected to run. */
#pragma once

#include <stdint.h>

/* The least multiple of `soft` that it has not outlived, up to its walltime. */
static inline int64_t soft_walltime_estimate(int64_t soft, int64_t walltime, int64_t used)
{
    int64_t estimate = used > soft && soft > 0 ? (used + soft - 1) / soft * soft : soft;
    return estimate < walltime ? estimate : walltime;
}
