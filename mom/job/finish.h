/* What is done once no process of a job is left: delivering its output, staging files out, and
 * removing its folders. */
#pragma once

#include "mom/job/job.h"
#include "mom/record.h"

struct finish {
    const struct job *job;
    struct ending ending;
    strings texts; /* that the ending points to */
    bool resumed;  /* a shepherd that died may have done a part of it */

    /* Set by finish_conclude. */
    bool delivered, staged;
    bool kept[STREAM_COUNT];
    struct output_span spans[STREAM_COUNT];
    struct buf note;
};

/* Takes a text for the ending, and gives it back. */
const char *finish_keep(struct finish *finish, char *text);

/* The owner's process has not run, and will not. `cause` is as in run.failed. */
void finish_fail(struct finish *finish, const char *cause, const char *text);

/* Does it all without a subprocess, if nothing needs the owner's rights. */
bool finish_at_once(struct finish *finish);

/* The subprocess's work, for a `struct finish`. */
void finish_as_owner(const void *task);

/* Keeps what the subprocess has not delivered. `reply` is NULL if it never said. */
void finish_conclude(struct finish *finish, const struct message *reply);

/* The folders go last, once it is on record that nothing in them is needed. The first is true if
 * that is done, and otherwise the second is a subprocess's work. */
bool finish_clear_at_once(const struct finish *finish);
void finish_clear_as_owner(const void *task);

/* The ending, and what became of the files. The first adds them to a progress that has its stage.
 */
void finish_describe(const struct finish *finish, struct run_progress *progress);
void finish_recall(struct finish *finish, const struct run_progress *progress);

/* After a power cut, the record may have reached the disk without the output. */
bool finish_lacks_output(const struct finish *finish, const struct run_progress *progress);
