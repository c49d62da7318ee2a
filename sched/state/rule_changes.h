/* Applies a change of settings or of a reservation in place. Only the runs that it bears on are
 * booked again, and nothing that waits is read again. */
#pragma once

#include "sched/state/mirror.h"

/* Take the messages `settings`, `queue.gone`, `reservation` and `reservation.gone`. */
void settings_put(struct mirror *mirror, const wire_value *message);
void queue_remove(struct mirror *mirror, const wire_value *message);
void reservation_put(struct mirror *mirror, const wire_value *message);
void reservation_remove(struct mirror *mirror, const wire_value *message);

/* Gives its nodes to a reservation that had none. */
void reservation_place(struct mirror *mirror, struct reservation *reservation,
                       const node_list *nodes);
