/* What listings select jobs by, in 64 bits and five times, so that a search passes over the jobs
 * that it does not want without reading them. A sieve may let through a job that is not wanted,
 * and never holds back one that is. */
#pragma once

#include "db/rows.h"
#include "server/model/job.h"

/* Those of the columns from COLUMN_CREATED to COLUMN_FINISHED. */
enum {
    JOB_TIME_COUNT = COLUMN_FINISHED - COLUMN_CREATED + 1
};

/* As qstat shows them, or 0. Until the job has finished, the last is that of its last change. */
void job_times(const struct job *job, int64_t times[JOB_TIME_COUNT]);

/* Each of its owner, name, project, queues and states sets some bits. It is never 0. */
uint64_t job_signature(const struct job *job);

/* Covers several jobs. It only widens. Zeroed covers none. */
struct outline {
    uint64_t signature;
    int64_t earliest[JOB_TIME_COUNT], latest[JOB_TIME_COUNT]; /* of the times that are not 0 */
};

struct outline job_outline(const struct job *job);
void outline_widen(struct outline *outline, const struct outline *more);

typedef VEC(uint64_t) signature_list;

struct sieve {
    uint64_t all, any;           /* of these bits a signature must have all, and at least one */
    VEC(signature_list) choices; /* and from each list, all the bits of one item */
    size_t cost;                 /* of one test */
    int64_t least[JOB_TIME_COUNT], most[JOB_TIME_COUNT];
};

#define AUTO_SIEVE __attribute__((cleanup(sieve_free)))

/* For jobs that show one of the letters, or whose subjobs may. NULL stands for every state. */
struct sieve sieve_of_states(const char *letters);

/* A condition on the queue is met by that of any member, and by the one that a set came from. */
void sieve_require(struct sieve *sieve, const struct condition *condition);
void sieve_free(struct sieve *sieve);

bool sieve_passes_choices(const struct sieve *sieve, uint64_t signature);
bool sieve_passes_outline(const struct sieve *sieve, const struct outline *outline);

static inline bool sieve_passes(const struct sieve *sieve, uint64_t signature)
{
    return (signature & sieve->all) == sieve->all && signature & sieve->any &&
           (!sieve->choices.count || sieve_passes_choices(sieve, signature));
}
