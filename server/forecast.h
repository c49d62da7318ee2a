/* What the scheduler expects: when the jobs on its calendar will start, and when it must look
 * again. None of it is stored. */
#pragma once

#include "server/job.h"

struct forecast {
    VEC(struct estimate) estimates; /* by job and index */
    int64_t wake_ms;
};

/* Takes an `estimates` message. */
void forecast_update(struct forecast *forecast, const wire_value *message);
void forecast_clear(struct forecast *forecast);

/* The attribute `estimated` of a job, or of a subjob, that waits and has a place on the calendar.
 */
void put_estimate(struct server *server, const struct job *job, int64_t index, struct writer *out);
