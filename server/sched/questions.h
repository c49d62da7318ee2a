/* What a request asks the scheduler. */
#pragma once

#include "common/proto/scheduler.h"
#include "server/request/pending_call.h"

/* As call_look_up. An answer that is not as `expected` describes it is a failure. */
enum call_state question_look_up(struct request *request, const char *topic,
                                 const struct schema *expected, const wire_value **answer,
                                 struct error *err);

/* Sends a `why` or a `place`, as `schema` says, about `count` starts of a job. `requeued` is its
 * run that waits, or NULL. False if no member is open to it. The scheduler must be there. */
bool question_about_job(struct request *request, const char *topic, const struct schema *schema,
                        const struct job *job, const struct run *requeued, int64_t count);
