/* What the server asks that needs estimates: `why`, `estimate`, and nodes for a user's reservation.
 * They are worked on one at a time, a step after each pass, so none holds up a job that fits. */
#pragma once

#include "sched/policy/estimates.h"

/* One `estimates` answers every `estimate` so far. */
struct listing {
    int64_t ask; /* the latest, or 0 */
    bool for_one;
    struct job_key job;
};

/* Zeroed is none. */
struct inquiries {
    VEC(struct message *) whys;
    struct listing asked; /* waits for a pass */
    struct listing ripe;
    bool busy; /* the last step worked on one, so the next may find more to do */

    /* That which is under way: a reservation, a `why` about a job, or else a listing. */
    struct estimator *estimator;
    struct reservation *reservation;
    struct message *why;
    struct candidate *job;
    struct listing listing;
    int attempts;
};

/* True if it is such a question. Then it takes over the message. */
bool inquiries_take(struct inquiries *inquiries, struct message *message);

bool inquiries_wait(const struct inquiries *inquiries);

/* Nothing has changed since the mirror's last pass. `passed` is whether that was in this step. */
void inquiries_step(struct inquiries *inquiries, struct mirror *mirror, bool passed,
                    struct writer *out);

void inquiries_free(struct inquiries *inquiries, struct mirror *mirror);
