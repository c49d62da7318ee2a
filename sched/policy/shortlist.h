/* The runs that are worth weighing as one job's victims. Its cost follows the size of the job, and
 * not the number of runs. Where more than a few dozen are of use, it has the first of them in the
 * order of victims, and enough others to make room. */
#pragma once

#include "sched/state/ranked_runs.h"

struct shortlist {
    struct mirror *mirror;
    const struct member *member;
    int64_t rank;
    const char *targets_text; /* interned, or NULL */
    preempt_targets targets;

    ranked_list runs;
    bool spared_preemptor; /* it left out a run of the job that once preempted this one */
    int64_t change_at;     /* when a run that it looked at gets other methods, or END_OF_TIME */
    int64_t visits;
};

struct shortlist shortlist_begin(struct mirror *mirror, const struct member *member, int64_t rank);
void shortlist_free(struct shortlist *list);

/* Those by which the job may stop a run of the list. */
struct stop_methods shortlist_methods(const struct shortlist *list, const struct run *run);

/* Adds runs that hold nodes which are of use to the job during the span. It fits on the `fallback`
 * nodes if all that it outranks there stops. `calendar` is as for survivors_place. */
void shortlist_add_for_nodes(struct shortlist *list, struct survivors *survivors,
                             const struct calendar *calendar, struct span span,
                             const node_list *fallback);

/* Adds the first runs that together count for the excess of a limit or a pool. False if there are
 * not enough. */
bool shortlist_add_for_limit(struct shortlist *list, const struct limit_breach *breach);

/* Puts the runs in the order of victims. */
void shortlist_sort(struct shortlist *list);

/* Whether any run of a lower rank counts against the limit. */
bool lower_runs_count_against(struct mirror *mirror, int64_t rank,
                              const struct limit_breach *breach);
