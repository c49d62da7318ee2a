/* qstat's command line, and what it works with. */
#pragma once

#include "cmds/cli/output.h"
#include "cmds/status/columns.h"
#include "cmds/status/job_table.h"
#include "cmds/status/queries.h"

enum subject {
    SUBJECT_JOBS,
    SUBJECT_QUEUE_COUNTS, /* -Q */
    SUBJECT_QUEUE_LIMITS, /* -q */
    SUBJECT_SERVER,       /* -B */
    SUBJECT_WHY,
    SUBJECT_SUMMARY,
    SUBJECT_SCRIPT,
};

struct qstat {
    enum subject subject;
    bool full;
    bool wrap;
    bool arrays_only;
    bool sort_ids;
    struct job_table table;
    chosen_columns columns;
    struct job_query query;
    char **operands;
    size_t operand_count;
    struct client client;
    struct output output;
};

/* False, after a message and the usage, if the options make no sense. */
bool qstat_parse(struct qstat *qstat, int argc, char **argv);
