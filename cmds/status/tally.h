/* Jobs, or one array's subjobs, counted by outcome. */
#pragma once

#include "common/pbs/rangeset.h"
#include "common/proto/requests.h"
#include "common/render/json.h"

struct tally_peak {
    int64_t amount;
    char *id; /* NULL while nothing has run */
};

struct tally_group {
    int place;
    char *cause, *words; /* a job that has not ended has its state for both */
    int64_t count;
    bool is_listed;
    rangeset indices;
    strings ids;
};

/* Zeroed is empty, and for jobs. */
struct tally {
    char *array; /* its id */
    int64_t total;
    VEC(struct tally_group) groups;
    struct tally_peak memory, walltime;
};

/* What the jobs must be listed with, besides `outcomes`. */
strings tally_attributes(void);

void tally_add(struct tally *tally, const struct listed_job *job);
void tally_print(struct buf *out, const struct tally *tally);
void tally_json(struct json *json, const struct tally *tally);

/* Leaves it zeroed. */
void tally_free(struct tally *tally);
