/* Visits every unfinished job in the order of their ids, in slices. Jobs that arrive meanwhile are
 * visited too. */
#pragma once

#include "server/model/signature.h"

typedef void (*job_visit)(struct server *server, struct job *job);

/* Zeroed is idle. */
struct job_walk {
    struct work work;
    job_visit visit;
    struct sieve sieve; /* zeroed for every job */
    int64_t next;       /* the least id that is yet to come, or 0 once all were visited */
    bool again;
};

/* One that is under way goes on and then begins again, so that its last jobs are not starved. */
void job_walk_begin(struct server *server, struct job_walk *walk, job_visit visit);

/* Lets it pass over the jobs that have none of these texts in the column, from here on. */
void job_walk_narrow(struct job_walk *walk, enum column column, const strings *texts);

/* Ends it where it is. */
void job_walk_stop(struct server *server, struct job_walk *walk);

bool job_walk_is_under_way(const struct job_walk *walk);

/* Whether its present round has yet to reach the job. */
bool job_walk_is_before(const struct job_walk *walk, const struct job *job);
