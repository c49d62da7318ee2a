/* For the programs that have pbs_hook_worker run hooks. */
#pragma once

#include <sys/types.h>

#include "common/proto/hooks.h"

/* `folder` holds the programs; NULL is this one's. The worker gets a copy of `socket`, and ends
 * when that is closed at the other end. A failure is logged, and shows as such a worker's end.
 * Gives its pid, or -1. */
pid_t hook_worker_spawn(const char *folder, const char *home, int socket);

/* Checks a worker's answer. `verdict` is the schema of job_verdict or of run_verdict. */
bool hook_answer_check(const wire_value *answer, const struct schema *verdict, struct error *err);

/* An answer in place of one that no worker gave. */
struct message *hook_worker_failure(int64_t ask, const char *why);
