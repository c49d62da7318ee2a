/* What a member costs other jobs, for job_set_pick=least_delay.
 *
 * A run that holds a tenth of the cluster for ten hours takes an hour of the whole cluster from the
 * jobs that wait, so each of them ends an hour later. A member's delay is the sum over those jobs.
 * With its own finish, that is what the member adds to the turnaround of all. */
#pragma once

#include "sched/state/mirror.h"

/* Sets each member's `delay` by the jobs that wait at present, or to 0 under another pick. */
void delays_reckon(struct mirror *mirror, struct candidate *candidate);
