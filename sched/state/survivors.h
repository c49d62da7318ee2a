/* What would be left on the nodes if a job stopped all that its rank and its preempt_targets allow.
 * It only rules out: a request that has no room even here cannot start by preempting. */
#pragma once

#include "sched/state/preemption.h"

struct survivors {
    int64_t rank;
    const char *targets_text; /* interned; NULL if it has none */
    preempt_targets targets;
    int64_t used_at;
    int64_t work; /* of all questions so far, reckoned in looks at a run */

    struct occupancy *occupancy;
    struct calendar *calendar; /* it has no bookings: those of the mirror's count in it */
    uint64_t capacity_stamp, changes_seen;
};

/* A run, as it is counted. */
struct counted_run {
    const struct run *run;
    node_list nodes; /* one for each chunk */
    int64_t rank;    /* RANK_OF_QRUN if nothing may stop it */
    int64_t end;
    bool is_reserved; /* it runs within a reservation */
};

/* With no runs. */
struct survivors *survivors_create(const struct mirror *mirror, int64_t rank, const char *targets);
void survivors_free(struct survivors *survivors);

/* Catches up with the changes to nodes. */
void survivors_follow(struct survivors *survivors, const struct mirror *mirror);

/* Counts in what is left of the run, or counts it out if `sign` is negative. */
void survivors_count(struct survivors *survivors, struct mirror *mirror,
                     const struct counted_run *counted, int sign);

/* How many chunks of a part an eligible node could take during the span, around the bookings of
 * `calendar`. Filters that read occupancy are not asked. */
size_t survivors_room(struct survivors *survivors, const struct calendar *calendar,
                      const struct request *request, const struct part *part, size_t node,
                      struct span span);

/* For each part, the nodes that may have any room. Use bitmaps_free. */
struct bitmap *survivors_candidates(const struct survivors *survivors, const struct fit_cache *fit);

/* Places the request on those. `calendar` may be NULL, to leave out all that is booked. */
bool survivors_place(struct survivors *survivors, const struct calendar *calendar,
                     const struct fit_cache *fit, struct span span, node_list *nodes);
