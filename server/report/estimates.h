/* When the scheduler last expected each waiting job to start. */
#pragma once

#include "server/model/job.h"

/* By job and index. */
struct estimates {
    struct estimate *items;
    size_t count, capacity;
};

/* The attribute `estimated` of a job, or of a requeued subjob, whose start can be foreseen. */
void put_estimate(struct server *server, const struct job *job, int64_t index, struct writer *out);

/* Takes the `jobs` of the scheduler's `estimates`. They tell of the job `only`, or if that is 0 of
 * all. */
void estimates_replace(struct estimates *estimates, int64_t only, wire_list jobs);

void estimates_free(struct estimates *estimates);

/* The `estimated` of a run that has a soft_walltime. */
void put_soft_estimate(const struct server *server, const struct run *run, struct writer *out);
