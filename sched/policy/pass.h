/* One pass: the policy that turns a settled mirror into `start` frames.
 *
 * Jobs are served in turn. One starts if it fits around the calendar; otherwise, while there are
 * places, it is booked at its earliest start. So each job gives way only to those ahead of it.
 * Those that could do neither are not visited; see search.h. */
#pragma once

#include "sched/state/mirror.h"

enum {
    /* Keeps a pass, and the server's commit of it, short. The next follows at once. */
    PASS_MAX_STARTS = 1024
};

bool is_scheduling(const struct mirror *mirror);

/* Called just before a set's start is written, for each of its earlier members. */
typedef void passed_over_handler(void *context, const struct member *member);

/* Sets the mirror's `pass_unfinished`. */
void run_pass(struct mirror *mirror, struct writer *out, passed_over_handler *passed_over,
              void *context);
