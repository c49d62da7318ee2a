/* How a run or a job ended, for common/pbs/end_cause.h. The facts borrow from it. */
#pragma once

#include "common/pbs/end_cause.h"
#include "server/model/job.h"

/* NULL is a subjob that was deleted before its start. */
struct end_facts end_of_run(const struct run *run);

struct end_facts end_of_job(const struct job *job);
