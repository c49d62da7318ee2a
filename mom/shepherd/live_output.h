/* Reading and adding to the output of a job that has not been delivered yet. All of it runs as
 * the owner. */
#pragma once

#include "mom/shepherd/job.h"

struct output_request {
    const struct job *job;
    const wire_value *order;
};

/* The work of errands, for an output_request: run.peek, which is answered, and run.message. */
void live_output_peek(const void *task);
void live_output_message(const void *task);

void live_output_add_line(const struct job *job, enum stream_id id, const char *text);
