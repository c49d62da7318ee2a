#include "sched/state/depths.h"

#include <sys/param.h>

enum {
    DEFAULT_DEPTH = 10,
    MAX_DEPTH = 10000,
};

int64_t depth_read(const props *attributes)
{
    const char *text = props_get(attributes, "backfill_depth");
    return text ? MIN(value_amount(TYPE_LONG, text), MAX_DEPTH) : -1;
}

void depths_begin_pass(struct mirror *mirror)
{
    int64_t given = depth_read(&mirror->server);
    size_t shared = given < 0 ? DEFAULT_DEPTH : (size_t)given;
    mirror->depths = (struct depths){.shared = shared, .left = shared};
    const char *owes = props_get(&mirror->sched, "sched_preempt_enforce_resumption");
    mirror->depths.owes_victims = mirror->preemption && value_amount(TYPE_BOOLEAN, owes);
    table_each(queue, mirror->catalog.queues) {
        queue->slots_taken = 0;
        mirror->depths.left += queue->has_depth && queue->shapes ? queue->depth : 0;
    }
}

bool is_owed_slot(const struct mirror *mirror, const struct candidate *job)
{
    return job->preempted && mirror->depths.owes_victims;
}

void depths_count(struct mirror *mirror, const struct member *member, int sign)
{
    struct queue *queue = member->shape->queue;
    if (is_owed_slot(mirror, member->candidate))
        return;
    *(queue->has_depth ? &queue->slots_taken : &mirror->depths.shared_taken) += (size_t)sign;
    mirror->depths.left -= (size_t)sign;
}

bool depths_are_uneven(const struct mirror *mirror)
{
    table_each(queue, mirror->catalog.queues)
        if (queue->has_depth && queue->shapes)
            return true;
    return mirror->order.cohorts.slotless > 0;
}

bool queue_has_free_slot(const struct mirror *mirror, const struct queue *queue)
{
    return queue->has_depth ? queue->slots_taken < queue->depth
                            : mirror->depths.shared_taken < mirror->depths.shared;
}

bool may_take_slot(const struct mirror *mirror, const struct member *member)
{
    if (is_owed_slot(mirror, member->candidate))
        return depth_for(mirror, member) && mirror->top_jobs.entries.count < MAX_DEPTH;
    return depth_for(mirror, member) && queue_has_free_slot(mirror, member->shape->queue);
}

size_t depth_for(const struct mirror *mirror, const struct member *member)
{
    const struct queue *queue = member->shape->queue;
    if (member->candidate->slotless || queue->preemptible)
        return 0;
    if (is_owed_slot(mirror, member->candidate))
        return MAX_DEPTH;
    return queue->has_depth ? queue->depth : mirror->depths.shared;
}

bool queues_share_slots(const struct queue *a, const struct queue *b)
{
    return a == b || (!a->has_depth && !b->has_depth);
}
