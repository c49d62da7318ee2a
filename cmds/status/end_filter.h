/* The causes that `qresub --failed` and `qselect --exit` choose ended jobs by. */
#pragma once

#include "common/pbs/end_cause.h"
#include "common/proto/requests.h"

/* Zeroed chooses nothing. */
struct end_filter {
    bool causes[END_CAUSE_COUNT];
    VEC(int64_t) statuses;
};

/* Adds a list such as `mem:walltime`, `exit:42` or `failed`, which is all but `ok` and `deleted`.
 */
bool end_filter_add(struct end_filter *filter, const char *text, struct error *err);

/* The job must be listed with `outcomes` and its Exit_status. */
bool end_filter_passes(const struct end_filter *filter, const struct listed_job *job);

void end_filter_free(struct end_filter *filter);
