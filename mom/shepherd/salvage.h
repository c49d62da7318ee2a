/* Ending what is left of a job whose shepherd has died. */
#pragma once

#include "mom/shepherd/job.h"

/* Kills the owner's processes that are in the job's session or carry its cookie, and their
 * descendants. Returns when they are gone. `started` is the run.started, or NULL. */
void salvage_end_survivors(const struct job *job, const wire_value *started);
