/* Copying the files of stagein and stageout. Call it as the owner. */
#pragma once

#include "mom/shepherd/job.h"

/* Stops at the first failure. */
bool stage_in(const struct job *job, struct error *err);

/* Copies all that it can. `err` is the first failure. */
bool stage_out(const struct job *job, struct error *err);
