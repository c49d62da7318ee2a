/* The ways in which each job of a trace can run on a site: as recorded, and as a flexible job. */
#pragma once

#include "sched/simulate/site.h"

/* Amdahl's law, from the recorded size: on k times the cpus, a job takes
 * serial + (1 - serial) / k of its time. */
struct model {
    VEC(double) sizes; /* multiples of the recorded cpus, in the order of the members */
    double serial;
};

/* One request that fits the idle site. */
struct way {
    char *select;
    props resources; /* its Resource_List, without a walltime */
    int64_t ncpus;
    double time; /* as a multiple of the recorded one */
    bool scavenges;
};

struct ways {
    struct way recorded;     /* its select is NULL if it does not fit */
    VEC(struct way) members; /* one that scavenges is the last */
};

struct variants {
    VEC(struct ways) by_need;
    strings ignored; /* what jobs ask for, but no node has */
};

void variants_create(struct variants *variants, const struct trace *trace, const struct site *site,
                     const struct model *model);
void variants_free(struct variants *variants);

static inline const struct ways *variants_ways(const struct variants *variants,
                                               const struct trace_job *job)
{
    return &variants->by_need.items[job->need->index];
}

static inline const char *way_queue(const struct way *way, const struct trace_job *job)
{
    return way->scavenges ? SCAVENGER_QUEUE : job->queue;
}

/* A recorded run time or walltime, for this way. 0 stays 0. */
int64_t way_scale(const struct way *way, int64_t seconds);

/* Writes a `shape` frame. `targets` is its preempt_targets, or NULL. */
void put_way(struct writer *out, int64_t id, const struct way *way, const char *queue,
             int64_t walltime, int64_t soft_walltime, const char *targets);
