/* A reservation's life: requested, confirmed, begun and ended. */
#pragma once

#include "server/model/event.h"
#include "server/model/reservation.h"

#define RESERVATION_KEY "reservation/"

/* Takes a new one, whose queue exists. A maintenance window is confirmed at once. */
void reservation_add(struct server *server, struct reservation *reservation);

/* Takes a `reservation.placed` message. */
void reservation_placed(struct server *server, const wire_value *report);

/* Begins and ends those that are due. */
void reservations_advance(struct server *server);
void reservations_free(struct server *server);

/* Nothing is written for one that has gone. */
void reservation_put_record(const struct server *server, const char *name, struct writer *out);
void reservation_restore(struct server *server, const char *name, const wire_value *record);

/* Deletes its jobs, in slices, and then it. NULL for `by` is the server. */
void reservation_delete(struct server *server, struct reservation *reservation, const char *by);

/* Gives an exclusive one all that its nodes have. False if that changes nothing. */
bool reservation_widen(struct server *server, struct reservation *reservation);

/* Keeps each one's list of jobs, and passes a change of a queue on to those whose home it is. */
void reservations_on_event(struct server *server, const struct event *event);

/* Gives its queue the defaults and bounds of its home, and those of its share once it has one. */
void reservation_bound_queue(struct server *server, const struct reservation *reservation,
                             props *queue);

/* Whether jobs use it up: on nodes, or at the server, as they do licences. */
bool resource_is_reservable(const struct server *server, const char *name);
