/* Which members score no more than job_sort_formula_threshold. Only the scheduler can tell. */
#pragma once

#include "server/model/job.h"
#include "server/model/server.h"

#define UNDER_THRESHOLD "Not Running: Job is under job_sort_formula threshold value"

/* Takes a `threshold` message. */
void threshold_take_report(struct server *server, const wire_value *message);

bool threshold_is_set(const struct server *server);
bool member_is_under_threshold(const struct server *server, const struct member *member);
