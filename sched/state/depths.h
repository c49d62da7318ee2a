/* Who may take a slot. A queue with a backfill_depth has that many for its own jobs. The other
 * queues share the server's. A job that is owed a slot has one besides. */
#pragma once

#include "sched/state/mirror.h"

void depths_begin_pass(struct mirror *mirror);

/* Counts the member's slot as taken with a `sign` of 1, or as free with -1. */
void depths_count(struct mirror *mirror, const struct member *member, int sign);

/* Under sched_preempt_enforce_resumption, a requeued victim gets a slot whatever the depth. */
bool is_owed_slot(const struct mirror *mirror, const struct candidate *job);

/* Whether a job that can take no slot may be ahead of one that can. */
bool depths_are_uneven(const struct mirror *mirror);

bool queue_has_free_slot(const struct mirror *mirror, const struct queue *queue);
bool may_take_slot(const struct mirror *mirror, const struct member *member);

/* How many slots the member competes for, and whether another queue's jobs compete for those. */
size_t depth_for(const struct mirror *mirror, const struct member *member);
bool queues_share_slots(const struct queue *a, const struct queue *b);

/* From `attributes`, or -1 if they have none. */
int64_t depth_read(const props *attributes);
