#include "server/model/queue_books.h"

#include "common/pbs/fit.h"
#include "server/model/preemption.h"
#include "server/model/shape.h"

void queue_book(struct server *server, const struct run *run, int sign)
{
    struct queue *queue = queue_find(server, run->shape->queue);
    const char *released = run->state == RUN_SUSPENDED ? run_preemption(run)->released : NULL;
    if (run->state == RUN_PREEMPTING)
        return;
    queue->active_subjobs += run->index >= 0 ? sign : 0;
    if (run->state == RUN_SUSPENDED && !released)
        return;
    vec_each(prop, &run->shape->resources) {
        const struct resource *resource = resource_find(&server->config.resources, prop->name);
        if (!resource || !(resource->flags & RESOURCE_POOLED || resource_is_consumable(resource)))
            continue;
        if (released && !resource_outlasts_suspension(resource, released))
            continue;
        while (queue->assigned.count <= resource->index)
            vec_push(&queue->assigned, 0);
        int64_t *sum = &queue->assigned.items[resource->index];
        /* A sum that wraps comes right again as the runs end. */
        __builtin_add_overflow(*sum, sign * value_amount(resource->type, prop->value), sum);
    }
}

int64_t queue_assigned(const struct queue *queue, const struct resource *resource)
{
    return resource->index < queue->assigned.count ? queue->assigned.items[resource->index] : 0;
}
