/* Which suspended runs the server would resume. It is judged on the scheduler's own books. */
#pragma once

#include "sched/simulate/core.h"

struct suspension {
    int64_t job, rank;
    bool resumes;
};

/* In the order in which they resume: the highest rank first, and then the oldest. */
typedef VEC(struct suspension) suspension_list;

/* Sets each one's `resumes`. The scheduler has heard of every change. */
void find_resuming(struct core *core, const suspension_list *suspended);
