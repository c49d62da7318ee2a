/* Each member's turn: its level, then job_sort_formula, then the order of submission. turn.h has
 * the keys.
 *
 * Time and fairshare change every score. A renewal gives the members scores of a new edition, in
 * their old order, and a bounded number in each step. The new edition goes before the old. So no
 * fresh score is compared with a stale one, and any two members are always either in their old
 * order or in their new one. */
#pragma once

#include "sched/state/mirror.h"

/* Whether this change of an object's attributes calls for new turns. */
bool priority_depends_on_change(const props *before, const props *after);

/* True if the rules have changed, so that the caller must have every turn set again at once. */
bool priority_start_over(struct mirror *mirror);

/* Something that levels rest on has changed, so a renewal is due. */
void priority_outdate(struct mirror *mirror);

/* Goes on with the renewal, or begins one if it is due. The longer the queue, the less often. */
void priority_renew(struct mirror *mirror);

/* When time alone should bring that about, or 0. */
int64_t priority_next_renewal(const struct mirror *mirror);

/* Also sets `by_finish`. The candidate is outside the order and the line. */
void priority_set_turns(struct mirror *mirror, struct candidate *candidate);

/* The first ordinary member that could ever run, whose turn is the job's; or NULL. The job is
 * prepared. */
const struct member *priority_lead(struct mirror *mirror, struct candidate *candidate);

/* Whether it would fit if every node were up and free. Brings its `feasibility` up to date. */
bool shape_could_run(struct mirror *mirror, struct shape *shape);
