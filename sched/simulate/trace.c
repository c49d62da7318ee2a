#include "sched/simulate/trace.h"

#include "common/base/intern.h"
#include "common/base/table.h"

const struct need *trace_need(struct trace *trace, const select_spec *select, const char *place,
                              bool loose)
{
    AUTO_FREE char *text = select_format(select);
    AUTO_FREE char *key = xasprintf("%d %s %s", loose, place, text);
    struct need *need = table_find(trace->needs, key);
    if (need)
        return need;
    need = NEW(struct need);
    *need = (struct need){
        .key = xstrdup(key),
        .index = HASH_COUNT(trace->needs),
        .place = xstrdup(place),
        .loose = loose,
    };
    vec_each(chunk, select) {
        struct chunk copy = {.count = chunk->count};
        vec_each(item, &chunk->needs)
            chunk_add(&copy, item->name, item->value);
        vec_push(&need->select, copy);
        trace->has_filters |= chunk->filter != NULL;
    }
    HASH_ADD_KEYPTR(hh, trace->needs, need->key, strlen(need->key), need);
    return need;
}

void trace_add_job(struct trace *trace, struct trace_job job)
{
    /* A job is ended at its walltime, and the clock counts whole seconds. */
    if (job.walltime && job.runtime > job.walltime)
        job.runtime = job.walltime;
    if (!job.runtime)
        job.runtime = 1;
    job.position = trace->jobs.count;
    vec_push(&trace->jobs, job);
}

void trace_add_sighting(struct trace *trace, struct sighting start, int64_t runtime)
{
    start.node = intern(start.node);
    vec_push(&trace->sightings, start);
    vec_push(&trace->sightings, (struct sighting){start.node, start.time + (runtime ? runtime : 1),
                                                  -start.ncpus, -start.ngpus});
}

static void need_free(struct need *need)
{
    select_free(&need->select);
    free(need->key);
    free(need->place);
    free(need);
}

void trace_free(struct trace *trace)
{
    table_clear(trace->needs, need_free);
    vec_free(&trace->jobs);
    vec_free(&trace->sightings);
}
