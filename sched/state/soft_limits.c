#include "sched/state/soft_limits.h"

#include "common/base/intern.h"
#include "sched/state/run_limits.h"

static bool counts_in(const struct shape *shape, const struct queue *level)
{
    return !level || shape->queue == level || shape->queue->home == level;
}

/* `level` is a queue, or NULL for the server. */
static bool is_over(const struct mirror *mirror, const struct queue *level,
                    const struct job_owner *identity, const struct run_step *steps, size_t count)
{
    const struct limiter *limiter = (level ? &level->limiters : &mirror->limiters)->of[LIMIT_SOFT];
    if (!limiter)
        return false;
    limit_steps counted = {0};
    for (size_t i = 0; i < count; i++) {
        const props *charge = steps[i].charge ? steps[i].charge : &steps[i].shape->resources;
        if (counts_in(steps[i].shape, level))
            vec_push(&counted, (struct limit_step){run_limits_claim(steps[i].identity, charge),
                                                   steps[i].sign});
    }
    struct limit_claim owner = run_limits_claim(identity, NULL);
    bool over = limiter_is_exceeded(limiter, &owner, &counted);
    vec_free(&counted);
    return over;
}

unsigned soft_limits_over_after(const struct mirror *mirror, const struct job_owner *identity,
                                const struct queue *queue, const struct run_step *steps,
                                size_t count)
{
    bool in_queue = is_over(mirror, queue, identity, steps, count) ||
                    (queue->home && is_over(mirror, queue->home, identity, steps, count));
    return (in_queue ? OVER_QUEUE_LIMIT : 0U) |
           (is_over(mirror, NULL, identity, steps, count) ? OVER_SERVER_LIMIT : 0U);
}

unsigned soft_limits_over(const struct mirror *mirror, const struct job_owner *identity,
                          const struct queue *queue)
{
    return soft_limits_over_after(mirror, identity, queue, NULL, 0);
}

static void take_from(struct limiter *limiter, const struct queue *queue, soft_changes *changes)
{
    struct soft_change change = {.queue = queue};
    while (limiter_take_crossing(limiter, &change.scope, &change.name))
        vec_push(changes, change);
}

bool soft_limits_take_changes(struct mirror *mirror, soft_changes *changes)
{
    bool complete = !mirror->soft_limits_read;
    mirror->soft_limits_read = false;
    if (!mirror->soft_limited)
        return complete;
    take_from(mirror->limiters.of[LIMIT_SOFT], NULL, changes);
    table_each(queue, mirror->catalog.queues)
        take_from(queue->limiters.of[LIMIT_SOFT], queue, changes);
    return complete;
}

void soft_changes_free(soft_changes *changes)
{
    vec_each(change, changes)
        intern_release(change->name);
    vec_free(changes);
}
