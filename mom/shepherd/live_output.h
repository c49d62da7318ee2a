/* Reading and adding to the output of a job that has not been delivered yet. */
#pragma once

#include "mom/shepherd/agent_link.h"
#include "mom/shepherd/job.h"

/* Answers a run.peek by an errand, or with no data if `job` is NULL. */
void live_output_peek(struct ev_loop *loop, const struct job *job, const wire_value *order,
                      struct agent_link *link);

/* Carries out a run.message by an errand. */
void live_output_message(struct ev_loop *loop, const struct job *job, const wire_value *order);

/* Call it as the owner. */
void live_output_add_line(const struct job *job, enum stream_id id, const char *text);
