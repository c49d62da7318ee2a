/* pbs_sched: the real core, with this in place of sched/main.c. */
#pragma once

#include <stdbool.h>

/* Actions. */
bool scheduler_work(void);
bool scheduler_crash(void);
