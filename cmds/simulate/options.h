/* The command line of `quiver simulate`. */
#pragma once

#include "sched/simulate/variants.h"

struct options {
    strings paths, nodes, settings, grants;
    VEC(double) percents;
    strings picks;
    struct model model;
    int64_t seed, repeats;
    bool scavenge, skip_damaged, json;
};

/* Ends the command after --help, and on an error. */
void simulate_options_read(struct options *options, int argc, char **argv);
void simulate_options_free(struct options *options);
