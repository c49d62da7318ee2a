/* The results, on standard output. */
#pragma once

#include "sched/simulate/figures.h"
#include "sched/simulate/options.h"

struct results {
    const struct experiment *experiment;
    const struct options *options;
    size_t unfit; /* jobs that fit no nodes */
    VEC(struct figures) runs;
};

void print_table(const struct results *results);
void print_json(const struct results *results);
