#include "server/report/estimates.h"

#include "common/pbs/duration.h"
#include "common/pbs/soft_walltime.h"
#include "common/proto/scheduler.h"
#include "server/model/preemption.h"
#include "server/report/comment.h"

/* Those of single jobs would otherwise pile up while nobody lists all. */
enum {
    MOST_KEPT = 50000
};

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

void estimates_free(struct estimates *estimates)
{
    vec_each(estimate, estimates)
        strings_free(&estimate->nodes);
    vec_free(estimates);
}

static struct estimate estimate_read(const wire_value *item)
{
    struct expected_start one = READ(expected_start, item);
    return (struct estimate){one.key.job, one.key.index, one.member, one.start,
                             as_strings(one.nodes)};
}

/* `jobs` has at most one. */
static void replace_one(struct estimates *estimates, int64_t job, wire_list jobs)
{
    size_t at = 0;
    while (at < estimates->count && estimates->items[at].job < job)
        at++;
    while (at < estimates->count && estimates->items[at].job == job) {
        strings_free(&estimates->items[at].nodes);
        vec_remove(estimates, at);
    }
    if (estimates->count >= MOST_KEPT) {
        estimates_free(estimates);
        at = 0;
    }
    if (jobs.size)
        vec_insert(estimates, at, estimate_read(jobs.ptr));
}

void estimates_replace(struct estimates *estimates, int64_t only, wire_list jobs)
{
    if (only) {
        replace_one(estimates, only, jobs);
        return;
    }
    estimates_free(estimates);
    wire_each(item, jobs)
        vec_push(estimates, estimate_read(item));
    if (estimates->count)
        qsort(estimates->items, estimates->count, sizeof(struct estimate), compare_estimates);
}

void put_estimate(struct server *server, const struct job *job, int64_t index, struct writer *out)
{
    const struct estimates *estimates = server->estimates;
    const struct estimate key = {.job = job->id, .index = index < 0 ? INDEX_NONE : index};
    if (estimates->count == 0 || !job_is_waiting(job))
        return;
    const struct estimate *estimate =
        bsearch(&key, estimates->items, estimates->count, sizeof key, compare_estimates);
    const struct member *member = estimate ? job_member(job, estimate->member) : NULL;
    if (!member)
        return;
    AUTO_FREE char *vnodes = format_placement(server, member->shape, &estimate->nodes);
    put_map(out, job_attributes[JOB_ESTIMATED].name);
    put_str(out, "exec_vnode", vnodes);
    put_time(out, "start_time", estimate->start);
    put_end(out);
}

static int64_t seconds_used(const struct server *server, const struct run *run)
{
    const struct preemption *fate = run_preemption(run);
    if (!run_is_active(run))
        return run->usage.walltime;
    bool stands = run->state == RUN_SUSPENDED && fate->suspended_at;
    return (stands ? fate->suspended_at : server_now(server)) - run->started - fate->paused;
}

void put_soft_estimate(const struct server *server, const struct run *run, struct writer *out)
{
    const char *soft = props_get(&run->shape->resources, "soft_walltime");
    const char *hard = props_get(&run->shape->resources, "walltime");
    if (!soft)
        return;
    int64_t estimate = soft_walltime_estimate(
        value_amount(TYPE_DURATION, soft), hard ? value_amount(TYPE_DURATION, hard) : DURATION_MAX,
        seconds_used(server, run));
    put_map(out, job_attributes[JOB_ESTIMATED].name);
    put_str(out, "soft_walltime", duration_format(estimate).text);
    put_end(out);
}
