/* One pass: the policy that turns a settled mirror into `start` and `reason` frames. */
#pragma once

#include "sched/mirror.h"

enum {
    /* Keeps a pass, and the server's commit of it, short. The next follows at once. */
    PASS_MAX_STARTS = 1024
};

void run_pass(struct mirror *mirror, struct writer *out);
