#include "server/forecast.h"

#include "server/comment.h"
#include "server/policy.h"
#include "server/state.h"

struct estimate {
    int64_t job, index, member, start;
    strings nodes;
};

static int compare_estimates(const void *left, const void *right)
{
    const struct estimate *a = left, *b = right;
    if (a->job != b->job)
        return a->job < b->job ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void drop_estimates(struct forecast *forecast)
{
    vec_each(estimate, &forecast->estimates)
        strings_free(&estimate->nodes);
    vec_free(&forecast->estimates);
}

void forecast_clear(struct forecast *forecast)
{
    drop_estimates(forecast);
    forecast->wake_ms = 0;
}

void forecast_update(struct forecast *forecast, const wire_value *message)
{
    drop_estimates(forecast);
    wire_each(item, get_list(message, "jobs"))
        vec_push(&forecast->estimates,
                 (struct estimate){get_int(item, "job", 0), get_int(item, "index", INDEX_NONE),
                                   get_int(item, "member", 0), get_int(item, "start", 0),
                                   get_strings(item, "nodes")});
    if (forecast->estimates.count)
        qsort(forecast->estimates.items, forecast->estimates.count, sizeof(struct estimate),
              compare_estimates);
}

void put_estimate(struct server *server, const struct job *job, int64_t index, struct writer *out)
{
    const struct forecast *forecast = &server->policy->forecast;
    const struct estimate key = {.job = job->id, .index = index < 0 ? INDEX_NONE : index};
    if (forecast->estimates.count == 0 || (job->state != JOB_QUEUED && job->state != JOB_BEGUN))
        return;
    const struct estimate *estimate = bsearch(
        &key, forecast->estimates.items, forecast->estimates.count, sizeof key, compare_estimates);
    const struct member *member = estimate ? job_member(job, estimate->member) : NULL;
    if (!member)
        return;
    AUTO_FREE char *vnodes = format_placement(server, member->shape, &estimate->nodes);
    put_map(out, job_attributes[JOB_ESTIMATED].name);
    put_str(out, "exec_vnode", vnodes);
    put_time(out, "start_time", estimate->start);
    put_end(out);
}
