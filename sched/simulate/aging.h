/* Keeps the jobs' eligible times, as the server does while eligible_time_enable is set. */
#pragma once

#include "common/pbs/wait_clocks.h"
#include "sched/simulate/core.h"
#include "sched/simulate/variants.h"

struct aging {
    struct core *core;
    const struct trace *trace;
    struct wait_clocks clocks;
    struct accrual *accruals; /* by job; NULL unless it is enabled */
};

/* For a core that has just been started. */
void aging_start(struct aging *aging, struct core *core, const struct site *site,
                 const struct trace *trace);
void aging_stop(struct aging *aging);

/* The job waits to run in one of these ways. `barred` has the numbers of those that are under the
 * formula's threshold. True if the scheduler must hear of it. */
bool aging_wait(struct aging *aging, size_t index, const struct way *ways, size_t count,
                wire_list barred, int64_t now);

/* Adds the job's time to its `candidate`. */
struct waiting_job aging_describe(const struct aging *aging, struct waiting_job job);

/* The job's run goes on or has stopped. It accrues while it is `suspended`. */
void aging_note_run(struct aging *aging, size_t index, bool suspended, int64_t now);

/* Once the scheduler has nothing more to start. */
void aging_review(struct aging *aging, int64_t now);
