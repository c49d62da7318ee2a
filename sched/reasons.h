/* The comments of waiting jobs, by shape. Each is sent when it changes. */
#pragma once

#include "sched/mirror.h"

/* For one pass. */
struct reasons {
    struct mirror *mirror;
    struct writer *out;
    size_t visits;
    uint64_t fresh_from; /* a reason with this stamp of the usage, or a later one, is up to date */
};

void send_reason(struct reasons *reasons, struct shape *shape);
