/* A run's life from its launch to its outcome: limits, orders, and the end of every process. */
#pragma once

#include "mom/shepherd/agent_link.h"
#include "mom/shepherd/job.h"

struct supervisor;

/* The job must be planned. All three must outlive the supervisor. */
struct supervisor *supervisor_create(struct ev_loop *loop, struct job *job,
                                     struct agent_link *link);
void supervisor_destroy(struct supervisor *self);

/* Call one of these two. The second is for a job that has no process left, and whose end nobody
 * saw; `started` is its run.started, or NULL. */
void supervisor_launch(struct supervisor *self);
void supervisor_finish_lost(struct supervisor *self, const wire_value *started);
