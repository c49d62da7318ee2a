/* A run that waits to resume is booked as if it ran. Its walltime does not count meanwhile, so its
 * end on the calendar is put off until the jobs that took its place have ended. */
#pragma once

#include "sched/state/mirror.h"

/* It looks at them at most once a second, and when another has come. */
void paused_runs_prolong(struct mirror *mirror);
