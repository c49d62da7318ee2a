/* Which of an array's requeued subjobs the scheduler has. Each is a candidate of its own, and is
 * sent again only when it, or what they all share, has changed. They start by index, so only the
 * first are sent: as many as may start, up to a bound. */
#pragma once

#include "server/model/job.h"

/* Sends the candidate or withdraws it, as it now stands, and sets `offered`. */
typedef void (*subjob_offer)(struct server *server, struct run *run);

/* The run has changed, and is withdrawn. */
void requeued_note(struct run *run);

/* All are looked at again at the next flush. */
void requeued_outdate(struct job *job);

/* For a new scheduler, which has none of them. */
void requeued_forget(struct job *job);

void requeued_flush(struct server *server, struct job *job, subjob_offer offer);
