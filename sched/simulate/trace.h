/* The jobs of a trace, whatever its format, and what it tells of the machine that ran them. */
#pragma once

#include <uthash.h>

#include "common/pbs/select.h"

/* Bounds the times and cpu counts of a trace, so that their sums cannot overflow. */
#define TRACE_MAX_NUMBER ((int64_t)1 << 36)

/* What all jobs share that ask the same of nodes. */
struct need {
    char *key;
    size_t index; /* in order of first use */
    select_spec select;
    char *place;
    bool loose; /* single cpus, anywhere: one part, whose chunks may be merged */
    UT_hash_handle hh;
};

struct trace_job {
    int64_t submitted, runtime;
    int64_t walltime;      /* 0 if it asked for none */
    int64_t soft_walltime; /* likewise */
    const struct need *need;
    const char *queue, *owner, *group, *project, *account; /* interned; the last may be NULL */
    size_t position;                                       /* in the files */
};

/* A node was seen to take on, or with negative amounts to shed, that much work. */
struct sighting {
    const char *node;
    int64_t time, ncpus, ngpus;
};

struct trace {
    const char *format;
    VEC(struct trace_job) jobs; /* in order of submission */
    struct need *needs;
    VEC(struct sighting) sightings;
    int64_t stated_ncpus; /* of the whole machine, or 0 */
    int64_t origin;       /* what the present file's times count from */
    bool has_filters;
    size_t never_ran, damaged; /* left out */
};

void trace_free(struct trace *trace);

/* For the readers of the formats. */

const struct need *trace_need(struct trace *trace, const select_spec *select, const char *place,
                              bool loose);
void trace_add_job(struct trace *trace, struct trace_job job);

/* `start` says what a job of that run time took on a node, and when. */
void trace_add_sighting(struct trace *trace, struct sighting start, int64_t runtime);
