/* qstat --script: a job's stored script, byte for byte. */
#pragma once

#include "cmds/status/qstat_options.h"

void qstat_print_script(struct qstat *qstat);
