#include "server/report/totals.h"

#include <inttypes.h>

#include "server/model/queue_books.h"

struct totals {
    int64_t counts[JOB_STATE_COUNT];
    int64_t assigned[]; /* by resource index */
};

/* A subjob that runs counts as a job, as in PBS. */
static void add_queue(const struct server *server, struct totals *totals, const struct queue *queue)
{
    for (size_t state = 0; state < JOB_STATE_COUNT; state++)
        totals->counts[state] += queue->counts[state];
    totals->counts[JOB_RUNNING] += queue->active_subjobs;
    vec_each(slot, &server->config.resources) {
        int64_t *sum = &totals->assigned[slot - server->config.resources.items];
        __builtin_add_overflow(*sum, *slot ? queue_assigned(queue, *slot) : 0, sum);
    }
}

void totals_show(const struct server *server, const struct object *object, props *values)
{
    AUTO_FREE struct totals *own =
        xcalloc(1, sizeof *own + server->config.resources.count * sizeof *own->assigned);
    if (object->kind == KIND_QUEUE)
        add_queue(server, own, (const struct queue *)object);
    else
        each_object(queue, server, KIND_QUEUE)
            add_queue(server, own, (const struct queue *)queue);
    const int64_t *counts = own->counts;
    int64_t jobs = 0;
    for (size_t state = 0; state < JOB_STATE_COUNT; state++)
        jobs += counts[state];
    AUTO_FREE char *total = value_format(TYPE_LONG, jobs);
    AUTO_FREE char *by_state =
        xasprintf("Transit:0 Queued:%" PRId64 " Held:%" PRId64 " Waiting:%" PRId64
                  " Running:%" PRId64 " Exiting:0 Begun:%" PRId64 " ",
                  counts[JOB_QUEUED], counts[JOB_HELD], counts[JOB_WAITING],
                  counts[JOB_RUNNING] + counts[JOB_SUSPENDED], counts[JOB_BEGUN]);
    props_set(values, "total_jobs", total);
    props_set(values, "state_count", by_state);
    vec_each(slot, &server->config.resources) {
        if (!*slot || !own->assigned[(*slot)->index])
            continue;
        AUTO_FREE char *amount = value_format((*slot)->type, own->assigned[(*slot)->index]);
        props_set_in(values, "resources_assigned", (*slot)->name, amount);
    }
}
