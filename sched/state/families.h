/* What the order must know of a request, so that a pass can rule it out without reading it.
 *
 * That is an outline of one of its parts: how many chunks, how much each claims, and on which
 * nodes. Requests that differ only in amounts are a family, which keeps their filters compiled.
 * Families that may use the same nodes in the same way share a region. */
#pragma once

#include "sched/cluster/occupancy.h"

/* The numbers by which requests are told apart. Claims and charges go to the resources that first
 * need them, and further resources have none. Each is rounded down, so it is a bound. */
enum {
    MAX_CLAIMS = 5,
    MAX_CHARGES = 4,

    MEASURE_CHUNKS = 0,
    MEASURE_DURATION,
    MEASURE_CLAIMS,                                /* of a chunk, on its node */
    MEASURE_CHARGES = MEASURE_CLAIMS + MAX_CLAIMS, /* of the job, against pools and limits */
    MEASURES = MEASURE_CHARGES + MAX_CHARGES,
};

/* In place of a consumable's slot: the hard walltime of a job that is planned by a soft one. */
#define WALLTIME_SLOT SIZE_MAX

enum trait {
    TRAIT_READS_OCCUPANCY = 1,
    TRAIT_SEVERAL_PARTS = 2, /* room that the outline has no use for may let it start */

    /* These are of lanes that may preempt; see policy/preemptors.h. */
    TRAIT_PREEMPTS = 4,
    TRAIT_RESTS = 8,
};

struct region_key {
    uint64_t digest; /* of `nodes` */
    enum arrangement arrangement;
    enum sharing_word word;
    const struct part *watcher;  /* NULL, or the outlined part of a family that reads occupancy */
    struct placement_sets *sets; /* NULL, or those of which the requests must keep to one */
};

struct region {
    struct region_key key;
    uint64_t number;
    uint64_t kind;       /* the same for those that are alike but for their nodes, and have many */
    struct bitmap nodes; /* those that any of its families may use */
    size_t holders;
    UT_hash_handle hh;
};

struct family {
    struct request *request; /* any one of them */
    size_t part;             /* which is outlined */
    unsigned traits;
    struct placement_sets *sets; /* see request_binding_sets */
    struct region *region;
    uint64_t arrangement; /* the cluster's, for which these were made */
    size_t holders;
    UT_hash_handle hh;
    char name[];
};

/* Zeroed is none. */
struct outline {
    struct family *family;
    uint32_t arrangement; /* the cluster's, for which it was made */
    float measures[MEASURE_CHARGES];
};

/* Zeroed is empty. It owns nothing once every outline is freed. */
struct families {
    struct family *by_name;
    struct region *regions;
    uint64_t regions_made;

    uint64_t arrangement;     /* the cluster's, for which the rest holds */
    size_t slots[MAX_CLAIMS]; /* of the consumables that have a measure */
    size_t slot_count;
    uint64_t seen; /* the last of the changes to nodes that the regions show */
};

/* The largest float that is not above it, and not negative. */
float measure_of(int64_t amount);

/* The one that claims the most cpus, which is the likeliest to lack room. */
size_t largest_part(const struct request *request);

/* Replaces an outline. `request` was made from `text`, and its filters are ready or at fault. */
void outline_make(struct outline *outline, struct families *families,
                  const struct request_text *text, const struct request *request, size_t outlined,
                  int64_t duration);
void outline_free(struct outline *outline, struct families *families);

/* Adds to the regions the nodes that have become eligible. Others stay, which does no harm. */
void families_follow(struct families *families, const struct occupancy *idle);
