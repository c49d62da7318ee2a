/* qstat --summary: a tally for each array that is named, and one for all other jobs. */
#pragma once

#include "cmds/status/qstat_options.h"

void qstat_summarize(struct qstat *qstat);
