/* Which runs count. A run must pass every condition that was given, by any one of its values. */
#pragma once

#include "common/pbs/charge.h"
#include "common/pbs/jobid.h"

typedef VEC(struct jobid) jobid_list;

/* Zeroed passes everything. */
struct filter {
    int64_t since, until; /* of a run's end; `until` is the first moment left out, or 0 */
    strings labels[LABEL_COUNT];
    strings names;     /* of jobs, or patterns for them */
    strings set_kinds; /* "any" or "none" */
    strings exits;     /* numbers, causes or "failed" */
    jobid_list jobs, sets;
};

void filter_free(struct filter *filter);
bool filter_passes(const struct filter *filter, const struct charge *charge);

/* Whether a record's id is the job, one of its subjobs or, for a subjob, its array. */
bool job_covers(const struct jobid *job, const char *id);

/* As period_parse, or else the moment that long before `now` (`7d`). */
bool filter_time_parse(const char *text, time_t now, int64_t *first, int64_t *after);
