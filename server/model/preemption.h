/* What a run has to do with preemption and suspension. Most runs have none of it. */
#pragma once

#include "server/model/run.h"

struct preemptions {
    VEC(struct run_key) kept_to_review, to_review, to_resume;
    size_t resuming; /* runs that wait to resume */
};

/* The first is all zero for a run that has none, or for NULL. The second makes it. */
const struct preemption *run_preemption(const struct run *run);
struct preemption *preemption_of(struct run *run);

void preemption_forget_cause(struct preemption *preemption);

/* For a run that is no longer active. */
void preemption_conclude(struct run *run);

void preemptions_free(struct preemptions *preemptions);

/* Whether its suspension is ordered, and not yet confirmed. */
bool run_is_being_suspended(const struct run *run);

/* PBS's substate 45. */
bool run_waits_to_resume(const struct run *run);

/* How an active run is on its way off its cpus, for whatever reason. */
enum preempt_method run_leaving_by(const struct run *run);

/* The seconds for which it has been suspended. */
int64_t run_paused(const struct run *run, int64_t now);

/* Whether it is being requeued by preemption, and may finish instead if its script has ended. On
 * several hosts, the killing of a part might be what has ended that. */
bool run_is_spared_if_over(const struct run *run);
