/* The jobs and subjobs that qwait waits for. An event only says which to look up again, so what is
 * known of each always comes from a listing. */
#pragma once

#include "cmds/status/queries.h"
#include "common/pbs/jobid.h"
#include "common/proto/events.h"

struct awaited_job {
    int64_t number, index; /* a subjob's index, or INDEX_NONE or INDEX_ARRAY */
    char *id;
    bool stale;
    struct maybe_int announced; /* its exit status by an event, in case it leaves no history */

    char *outcome; /* in words; NULL until it has ended */
    bool failed;
    int status; /* as for qsub -W block=true */

    /* Of an array, for its progress. */
    int64_t queued, running, over;
    rangeset failures;
};

struct awaited {
    struct client *client;
    bool with_progress;
    VEC(struct awaited_job) jobs; /* by number and index, each once */
    size_t ended;
    strings suspects;  /* subjobs that may have failed, for their array's progress */
    VEC(size_t) stale; /* places in `jobs` */
    int refusal;       /* the exit status for a job that could not be looked up, or 0 */
};

/* Finds the jobs that `ids` name. */
void awaited_begin(struct awaited *awaited, char **ids, size_t count);

/* A visitor for events_follow. */
void awaited_note_event(void *context, const struct followed_event *event);

/* Looks up those that have had events, or with `afresh` all that have not ended. */
void awaited_renew(struct awaited *awaited, bool afresh);

/* "7[].head: 120 of 5000 ended, 3 failed, 16 running", or NULL without an array. The caller frees
 * it. */
char *awaited_progress(const struct awaited *awaited);

void awaited_free(struct awaited *awaited);
