/* The lists in a job's record: an array's indices, and dependencies. Long ones are stored apart, in
 * a row among the job's subjobs, and its record has only what has changed since. That row is
 * written again once the changes come to about the square root of its length. A finished job's
 * record is whole. */
#pragma once

#include "db/rows.h"
#include "server/model/job.h"

/* That row's index. */
#define INDEX_LISTS (-3)

enum {
    LONGEST_LIST = 64, /* in ranges and needs; the simulation has shorter ones stored apart */
};

/* Call it before the job's record is written. True if `row` must go into the same batch. */
bool job_lists_row(struct job *job, size_t longest, struct writer *scratch, struct row *row);

/* The record's attributes, among which an array's indices are, and its lists. */
void put_job_lists(struct writer *out, const struct job *job);

/* Both are false for damage. While `lists_awaited` is set, the job lacks its row. */
bool get_job_lists(const wire_value *record, struct job *job);
bool job_lists_restore(struct job *job, struct bytes record);
