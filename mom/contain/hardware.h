/* What the host has, as far as this process may use it. */
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/text.h"

typedef VEC(int) number_list;

struct gpu {
    char *name; /* what CUDA calls it, or NULL to go by its index */
    VEC(dev_t) devices;
};

struct hardware {
    VEC(number_list) domains; /* each NUMA domain's cpus, with those of one core side by side */
    int64_t cpus, memory;
    VEC(struct gpu) gpus;
};

/* The file `gpus` in `home`, if there is one, lists the GPUs in place of those that are found. */
bool hardware_find(struct hardware *hardware, const char *home, struct error *err);
void hardware_free(struct hardware *hardware);
