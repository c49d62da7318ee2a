/* The words in which a site and a user state a policy. */
#pragma once

#include "common/base/text.h"

/* One key of node_sort_key: `ncpus HIGH`, `mem LOW unused`, `sort_priority HIGH`. */
struct node_sort_key {
    char resource[64]; /* "sort_priority" is the node's Priority */
    bool high_first;
    enum {
        SORT_TOTAL,
        SORT_ASSIGNED,
        SORT_UNUSED,
    } amount;
};

bool node_sort_key_parse(const char *text, struct node_sort_key *key);

enum {
    MAX_JOB_SORT_KEYS = 20
};

/* One key of job_sort_key: `ncpus HIGH`, or as in sched_config, `"walltime LOW" ALL`. */
struct job_sort_key {
    char resource[64];
    bool high_first;
    enum {
        SORT_BY_RESOURCE,
        SORT_BY_JOB_PRIORITY,
        SORT_BY_PREEMPT_PRIORITY,
        SORT_BY_SHARE,
    } by;
};

bool job_sort_key_parse(const char *text, struct job_sort_key *key);

/* Whether a job_sort_formula depends on fairshare's usage; and whether that or job_sort_key depends
 * on anything of fairshare. Each text may be NULL. */
bool order_reads_usage(const char *formula);
bool order_reads_shares(const char *formula, const char *keys);

/* Zeroed is the default: start_one and run_all. */
struct run_criteria {
    bool finish_one, first_success;
    bool for_array; /* it names run_all or first_success */
};

/* At most one word of each pair. NULL is the default. */
bool run_criteria_parse(const char *text, struct run_criteria *criteria);
