/* What is done once no process of a job is left: delivering its output, staging files out, and
 * removing its folders. */
#pragma once

#include "mom/job/ending.h"
#include "mom/job/job.h"
#include "mom/record.h"

struct finish {
    const struct job *job;
    struct ending ending;
    bool resumed; /* a shepherd that died may have done a part of it */

    /* Set by finish_conclude. */
    bool delivered, staged;
    bool kept[STREAM_COUNT];
    struct output_span spans[STREAM_COUNT];
    struct buf note;
};

/* Does it all without a subprocess, if nothing needs the owner's rights. */
bool finish_at_once(struct finish *finish);

/* The subprocess's work, for a `struct finish`. */
void finish_as_owner(const void *task);

/* Keeps what the subprocess has not delivered. `reply` is NULL if it never said. */
void finish_conclude(struct finish *finish, const wire_value *reply);

/* The folders go last, once it is on record that nothing in them is needed. The first is true if
 * that is done, and otherwise the second is a subprocess's work. */
bool finish_clear_at_once(const struct finish *finish);
void finish_clear_as_owner(const void *task);

/* What became of the files, as fields of run.progress. */
void finish_put_progress(const struct finish *finish, enum stage stage, struct writer *out);
void finish_recall(struct finish *finish, const wire_value *progress);

/* After a power cut, the record may have reached the disk without the output. */
bool finish_lacks_output(const struct finish *finish, const wire_value *progress);
