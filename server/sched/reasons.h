/* In a long queue the scheduler works out why a job waits only when a listing shows it. */
#pragma once

#include "server/request/request.h"

typedef VEC(const struct job *) shown_jobs;

/* Has the comments of those that wait renewed. The request may wait, but only for a moment. The
 * later pages of all listings share an allowance, and beyond it show what is known. */
void reasons_gather(struct request *request, const shown_jobs *jobs, bool is_later_page);
