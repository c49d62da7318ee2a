#include "server/model/recovery.h"

#include "common/base/table.h"
#include "server/model/object.h"
#include "server/model/shape.h"

struct recovery *recovery_of(struct run *run)
{
    if (!run->recovery)
        run->recovery = NEW(struct recovery);
    return run->recovery;
}

static const struct recovery *run_recovery(const struct run *run)
{
    static const struct recovery none;
    return run && run->recovery ? run->recovery : &none;
}

const struct earlier_run *run_last_failure(const struct run *run)
{
    const struct recovery *recovery = run_recovery(run);
    return recovery->runs.count ? &recovery->runs.items[recovery->runs.count - 1] : NULL;
}

/* A start that is withdrawn gives its number back, but has no exit status. */
const struct earlier_run *run_fresh_failure(const struct run *run)
{
    const struct earlier_run *last = run_last_failure(run);
    return last && last->number == run->number && run->exit_status ? last : NULL;
}

bool run_awaits_growth(const struct run *run)
{
    const struct earlier_run *last = run_last_failure(run);
    return last && retry_cause_grows(last->cause) && !last->next;
}

int64_t run_retries_used(const struct run *run)
{
    int64_t count = 0;
    vec_each(earlier, &run_recovery(run)->runs)
        count += earlier->retried;
    return count;
}

const char *run_failed_hosts(const struct run *run)
{
    return run_recovery(run)->stranded ? NULL : run_recovery(run)->failed_hosts;
}

bool member_is_fallback(const struct member *member)
{
    return member->on || member->copy_of;
}

bool member_was_called(const struct run *run, const struct member *member)
{
    vec_each(earlier, &run_recovery(run)->runs)
        if (earlier->next == member->number)
            return true;
    return false;
}

bool member_is_in_reserve(const struct job *job, const struct member *member)
{
    return member_is_fallback(member) && (job->array || !member_was_called(job->runs, member));
}

size_t job_leading_members(const struct job *job)
{
    size_t count = 0;
    vec_each(member, &job->members)
        count += member->state == MEMBER_IN_PLAY && !member_is_in_reserve(job, member);
    return count;
}

/* NULL also if the owner has taken it away, so that the work is not left without a member. */
static const struct member *successor(const struct job *job, const struct earlier_run *earlier)
{
    const struct member *next = earlier ? job_member(job, earlier->next) : NULL;
    return next && (next->state == MEMBER_IN_PLAY || next->state == MEMBER_SUPERSEDED) ? next
                                                                                       : NULL;
}

static bool is_left_to(const struct job *job, const struct run *run, const struct member *member)
{
    vec_each(earlier, &run_recovery(run)->runs)
        if (earlier->member == member->number && successor(job, earlier))
            return false;
    return member->state == MEMBER_IN_PLAY &&
           (!member_is_fallback(member) || member_was_called(run, member));
}

/* Whether the run has had enough of preemption, and has a member that spares it more. */
static bool shuns(const struct server *server, const struct job *job, const struct run *run,
                  const struct member *member)
{
    if (!run_recovery(run)->ordinary_only || !queue_is_preemptible(server, member->shape->queue))
        return false;
    vec_each(other, &job->members)
        if (is_left_to(job, run, other) && !queue_is_preemptible(server, other->shape->queue))
            return true;
    return false;
}

bool member_has_turn(const struct server *server, const struct job *job, const struct run *requeued,
                     const struct member *member)
{
    const struct run *run = job->array ? requeued : job->runs;
    if (!run || !run->recovery)
        return !member_is_fallback(member);
    const struct member *next = successor(job, run_last_failure(run));
    if (next && next->state == MEMBER_IN_PLAY && !shuns(server, job, run, next))
        return member == next;
    return !run_awaits_growth(run) && is_left_to(job, run, member) &&
           !shuns(server, job, run, member);
}

static const char *queue_setting(const struct server *server, const struct member *member,
                                 const char *name)
{
    const struct queue *queue = queue_find(server, member->shape->queue);
    return queue ? object_value(&queue->object, name) : NULL;
}

const char *job_retry(const struct server *server, const struct job *job,
                      const struct member *member)
{
    const char *causes = job_attribute(job, JOB_RETRY);
    if (!causes)
        causes = queue_setting(server, member, "default_retry");
    return causes && !text_equal(causes, NO_RETRY) && is_true(job_attribute(job, JOB_RERUNABLE))
               ? causes
               : NULL;
}

const char *job_retry_setting(const struct server *server, const struct job *job,
                              const struct member *member, enum job_attribute which)
{
    const char *name = job_attributes[which].name, *value = job_attribute(job, which);
    value = value ? value : queue_setting(server, member, name);
    return value ? value : server_setting(server, name);
}

bool job_keeps_members(const struct server *server, const struct job *job,
                       const struct member *member)
{
    const char *causes = job_retry(server, job, member);
    return job_criteria(job).finish_one || retry_list_has(causes, RETRY_NODE, 0) ||
           retry_list_has(causes, RETRY_PREEMPT, 0) || retry_list_has(causes, RETRY_EXIT, 0);
}

bool job_keeps_slot(const struct server *server, const struct job *job)
{
    vec_each(member, &job->members)
        if (job_is_set(job) && member->state == MEMBER_IN_PLAY &&
            retry_list_has(job_retry(server, job, member), RETRY_PREEMPT, 0) &&
            queue_is_preemptible(server, member->shape->queue))
            return true;
    return false;
}

bool job_is_on_standby(const struct server *server, const struct job *job)
{
    if (!job->active_runs || job->ending != ENDING_NATURAL || job_holds(job) ||
        (job->array && job->array->remaining.count) || !job_keeps_slot(server, job))
        return false;
    table_each(run, job->runs)
        if (run_is_under_way(run) && queue_is_preemptible(server, run->shape->queue))
            return true;
    return false;
}
