/* From qsub's command line, the script and the surroundings to the fields of job.submit. */
#pragma once

#include "cmds/jobs/members.h"

struct submission {
    struct options options;
    strings words;     /* the whole command line after "qsub"; borrowed */
    strings arguments; /* the script's, or the command and its own; borrowed */
    bool has_script;
    const char *path; /* the script's; NULL for standard input */
    struct buf script, variables;
    member_list members;
    char *directory;
    char *set; /* the job that it joins, or NULL */
};

/* Gives 0, or the exit status if the job cannot be submitted. Free `job` either way. */
int submission_prepare(struct submission *job, int argc, char **argv, struct error *err);
void submission_free(struct submission *job);

void put_submission(struct writer *request, const struct submission *job);
