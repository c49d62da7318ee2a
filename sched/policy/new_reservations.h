/* Finds nodes for the reservations that have none yet, or says why there are none. */
#pragma once

#include "sched/policy/plan.h"
#include "sched/state/reservations.h"

/* Answers for operators' reservations that have no nodes yet, which go before all waiting jobs.
 * The mirror is settled, and stays so. */
void reservations_place_first(struct mirror *mirror, struct writer *out);

/* An ordinary user's that awaits its answer and may have it now, or NULL. */
struct reservation *reservation_next_in_turn(struct mirror *mirror);

/* Answers for it. It goes around the waiting jobs, which `backlog` has laid out, unless that is
 * NULL. False, with no answer, if that plan `is_old` and the nodes that it leaves have been taken
 * since. */
bool reservation_answer(struct mirror *mirror, struct reservation *reservation,
                        struct plan *backlog, bool is_old, struct writer *out);
