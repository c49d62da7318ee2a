/* One request applied to the jobs that a command line names, with PBS's messages and status. */
#pragma once

#include "cmds/cli/cli.h"
#include "common/pbs/id_limits.h"

struct control {
    const struct schema *request;
    const void *fields; /* the request's struct, but for `ids` */
    void (*put_more)(struct writer *request, const void *context); /* may be NULL */
    const void *context;

    strings servers;     /* named by destinations, so each must be this cluster's */
    int most_ids;        /* in one request, if fewer than MAX_IDS */
    bool names_finished; /* "Job has finished" is followed by the id */
    int refused_status;  /* for whatever the server refuses; 0 is the error's own */
};

/* Goes on after a failure. Gives the exit status of the last one, or 0. */
int control_jobs(const struct control *control, char **ids, int count);

/* The whole of qhold and qrls, which differ in their request alone. */
int change_holds(const struct schema *request, int argc, char **argv, const char *help);

/* False, after saying so, if `text` is not the id of a job. */
bool check_job_id(const char *text);
