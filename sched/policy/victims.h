/* Whom one member of a job would have to stop in order to start now. It is tried on the mirror's
 * own books, which are left as they were. */
#pragma once

#include "sched/state/bookings.h"
#include "sched/state/stops.h"

enum attempt_result {
    ATTEMPT_FITS,
    ATTEMPT_OUTRANKS_NONE,
    ATTEMPT_NO_ROOM,    /* on the nodes or the calendar, whatever it stops */
    ATTEMPT_OVER_LIMIT, /* `breach`, likewise */
    ATTEMPT_WOULD_SINK, /* its start would lower its own rank */
};

/* The caller sets the first three, and zeroes the rest. */
struct attempt {
    struct mirror *mirror;
    const struct member *member;
    bool by_qrun; /* then it outranks all, and neither limits nor the calendar bind it */

    struct offer offer;
    victim_list victims; /* none can be spared */
    run_list scavengers; /* that must go as well */
    struct limit_breach breach;
    bool spared_preemptor; /* these two are as in shortlist.h */
    int64_t change_at;
    int64_t work; /* reckoned, in looks at a run */
};

/* Whether it is the kind of member that may preempt, and some run may rank lower. */
bool member_may_preempt(struct mirror *mirror, const struct member *member);

/* Preemption is on. The job's own place on the calendar, if it has one, is lifted. */
enum attempt_result attempt_preemption(struct attempt *attempt);

/* Adds the victims, and the scavengers. */
void attempt_list_victims(const struct attempt *attempt, victim_list *victims);

void attempt_free(struct attempt *attempt);
