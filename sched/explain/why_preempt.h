/* Whom a job could preempt, or why it cannot. */
#pragma once

#include "sched/state/mirror.h"

/* For a member that cannot start by itself. Adds sentences on the places of suspended jobs, and on
 * its own preempting. True if it would start by preempting, and then `offer` says where. */
bool why_preempt(struct mirror *mirror, const struct member *member, strings *lines,
                 struct offer *offer);
