/* A run that waits for its victims. It is booked on top of them, so what they free is kept for it.
 * It is ordered once they have stopped, and goes back to its queue if that cannot happen. */
#pragma once

#include "server/model/event.h"
#include "server/model/preemption.h"

/* For a run that run_keep_place has just made. It takes the list. The victims are stopped once the
 * runjob hooks have passed the run. `forced` is for qrun. */
void preemptor_begin(struct server *server, struct run *run, victim_runs *victims, bool forced);

/* Nothing but its victims keeps it from being ordered. */
void preemptor_cleared(struct server *server, struct run *run);

/* Withdraws those of a job, which is about to change. */
void preemptors_withdraw(struct server *server, struct job *job);

/* Its timer has fired. */
void preemptor_wake(struct server *server, struct run *run);

/* Once the runs have been loaded. */
void preemptors_open(struct server *server);

/* Orders or withdraws those that events have touched. */
void preemptors_review(struct server *server);

/* The first run that it still waits for, or NULL. `count` gets how many there are. */
const struct run *preemptor_awaits(const struct server *server, const struct run *run,
                                   size_t *count);

/* Whether the scheduler is to see it on the nodes that it has left already. Otherwise newer work
 * would take those before it is back in its queue. That ends with its preemptor's wait. */
bool victim_keeps_nodes(const struct server *server, const struct run *run);

void preemptors_on_event(struct server *server, const struct event *event);
