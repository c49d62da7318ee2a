/* Making runs give way: whether they can, what that would leave free, and the orders. */
#pragma once

#include "server/model/preemption.h"

/* Whom they give way to. Zeroed, it is nobody in particular. */
struct beneficiary {
    struct job *job; /* NULL for a reservation */
    int64_t index;
    const char *id; /* in full */
};

bool run_is_rerunnable(const struct run *run);

/* Whether an active run can be stopped in this way, or is leaving anyway. */
bool run_may_give_way(const struct run *run, enum preempt_method method);

/* With a `sign` of -1, takes what the victims would give back off the books of nodes and limits.
 * With 1, puts it back. Nothing else hears of it, and they must not change in between. */
void victims_count(struct server *server, const victim_runs *victims, int sign);

/* Ask run_may_give_way first. One that has gone is passed over. */
void victim_stop(struct server *server, const struct victim_run *victim,
                 struct beneficiary beneficiary);

/* For each report of a run's use. `part` is NULL for a run on one host. */
void victim_note_report(struct server *server, struct run *run, struct run_host *part,
                        struct maybe_int suspension);

/* The run has ended before an order to kill it could do anything. */
void victim_note_own_end(struct run *run);
