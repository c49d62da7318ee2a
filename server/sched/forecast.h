/* What the scheduler expects: when the waiting jobs will start, and when it must look again. None
 * of it is stored. Estimates are costly, so they are asked for only when a listing shows them. */
#pragma once

#include "server/request/request.h"

struct forecast {
    int64_t wake_ms;

    int64_t asked, answered;     /* the numbers of the latest call about all jobs, and answer */
    int64_t asked_ms, asked_for; /* the time of that call, and the mirror's `changes` then */
    int64_t paid_ms;             /* by then the scheduler has rested for the work so far */
    int64_t reasons_paid_ms;     /* likewise for comments; see reasons.h */
};

/* Has the estimates renewed, if the job may have one and they are out of date. The request may
 * wait, but only for a moment. */
void forecast_gather(struct request *request, const struct job *job);

/* Takes an `estimates` message. */
void forecast_update(struct server *server, const wire_value *message);
void forecast_clear(struct server *server);
