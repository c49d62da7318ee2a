/* Why a job waits, in sentences. */
#pragma once

#include "sched/policy/estimates.h"

/* Gives the job of a `why` the turns that it has, or would have, as a candidate. */
void why_set_turns(struct mirror *mirror, struct candidate *asked);

/* The fields of a `why_answer`. The mirror has just had a pass. */
void put_why(struct mirror *mirror, struct candidate *asked, struct job_estimate *result,
             struct writer *out);
