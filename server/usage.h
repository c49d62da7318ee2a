/* A run's resources_used, as qstat, the accounting log and mail all print it. */
#pragma once

#include "common/value.h"
#include "server/job.h"

struct usage_list {
    struct {
        const char *name;
        enum value_type type;
        char text[32];
    } items[6];
    size_t count;
};

struct usage_list usage_list(const struct run *run);
