/* A run's two streams, from their opening to their delivery. Call these as the owner, but for
 * output_needs_owner. */
#pragma once

#include "mom/job/job.h"

/* Makes them this process's standard output and error. */
bool output_open(const struct job *job, struct error *err);

/* Appends to the stream, and ends the line if `text` does not. */
void output_add_line(const struct job *job, enum stream_id id, const char *text);

/* Whether output_settle has anything to do. */
bool output_needs_owner(const struct job *job);

/* Delivers them, and fills the reply's `output` and `error`. False if output may be missing though
 * it is. Doing it again finishes what was cut short, doubles nothing, and removes the draft that
 * was left. */
bool output_settle(const struct job *job, const struct ending *ending, struct finished_reply *reply,
                   struct buf *note);
