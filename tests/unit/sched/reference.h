/* A plain, slow model of the scheduler's rules. It remembers nothing between passes, tries every
 * assignment of chunks to nodes at every time, and shares no code with the scheduler. */
#pragma once

#include <stdbool.h>

#include "common/base/vec.h"
#include "common/pbs/fit.h"
#include "tests/unit/sched/server.h"

enum {
    NODES = 5,
    MAX_CHUNKS = 4,
    JOBS = 24,
    QUEUES = 3,
    NO_WALLTIME = 1000000,
};

enum plain_filter {
    NO_FILTER,
    MODEL_IS_1,
    NO_CPUS_ASSIGNED,
};

struct plain_node {
    int ncpus, mem, host, model;
    bool down;
    enum node_sharing sharing;
};

struct plain_member {
    int chunk_count, ncpus[MAX_CHUNKS], mem[MAX_CHUNKS];
    int queue; /* also its priority */
    int walltime, licences, total_ncpus;
    enum plain_filter filter;
    struct place place;
    bool uniform;
    char select[128], place_text[64], other[64];
};

struct plain_job {
    struct plain_member members[MAX_MEMBERS];
    int member_count, count, started, owner, since;
    bool by_finish;
};

/* A run, or a place on the calendar. */
struct plain_run {
    const struct plain_member *member;
    int job, index, nodes[MAX_CHUNKS];
    int start;
    int real_end;
    bool booked;
};

struct world {
    int now, depth, licences;
    int ncpus_per_owner; /* 0 for no limit */
    struct plain_node nodes[NODES];
    struct {
        int node, start, end; /* 0 once it is gone */
    } maintenance;
    struct plain_job jobs[JOBS + 1];
    int job_count;
    VEC(struct plain_run) runs;
};

/* Whether it overbooks nothing at any time, its filter and its place hold, and it spoils no
 * booking's filter. */
bool is_valid(const struct world *world, const struct plain_run *run);

/* Fills in the first nodes that are valid. */
bool first_fit(const struct world *world, struct plain_run *run);

/* The same at the first time, from now on, at which there are any. */
bool earliest_fit(const struct world *world, struct plain_run *run);

/* With every node up and free. */
bool ever_fits(const struct world *world, const struct plain_member *member);

int tier_of(const struct world *world, const struct plain_job *job, int position);

/* Whether it keeps within its owner's limit, and leaves room there for any one booking. */
bool is_within_limit(const struct world *world, int job, const struct plain_member *member);
