/* From qsub's arguments, a script and the submitter's surroundings to the fields of job.submit:
 *
 *     submission_parse(&job, argc, argv, &err);
 *     ... if job.has_script, put its bytes in job.script ...
 *     submission_build(&job, environment, directory, &err);
 *     put_submission(BEGIN_CHANGE(&client, submit_request, {}), &job);
 *
 * A fault in how the options are used has the code E_INVALID_REQUEST. */
#pragma once

#include "common/client/members.h"

/* Zeroed at first. Free it whether or not a step succeeds. */
struct submission {
    struct job_options options; /* its warnings matter only if every step succeeds */
    strings directive_warnings; /* these may explain a refusal too */
    strings words;              /* the whole command line after "qsub"; borrowed */
    strings arguments;          /* the script's, or the command and its own; borrowed */
    bool has_script;
    const char *path; /* the script's; NULL for standard input */
    struct buf script, variables;
    member_list members;
    char *set; /* the job that it joins, or NULL */
    bool interactive, blocking;
};

#define AUTO_SUBMISSION __attribute__((cleanup(submission_free)))

bool submission_parse(struct submission *job, int argc, char **argv, struct error *err);

/* `environment`, which is like environ, and the absolute `directory` are the submitter's. Those of
 * this process play no part. */
bool submission_build(struct submission *job, char *const *environment, const char *directory,
                      struct error *err);
void submission_free(struct submission *job);

void put_submission(struct writer *request, const struct submission *job);
