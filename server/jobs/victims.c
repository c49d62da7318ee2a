#include "server/jobs/victims.h"

#include "common/base/intern.h"
#include "common/base/log.h"
#include "server/jobs/delete.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/run_lifecycle.h"
#include "server/limits/limits.h"
#include "server/model/job_index.h"
#include "server/store/journal.h"

enum {
    /* A shepherd of release 0.1 does not say that it has obeyed. It reports every 4 seconds, and
     * two of those may be older than the order. */
    REPORTS_AS_PROOF = 3,
    MAX_NAMED = 3,
};

bool run_is_rerunnable(const struct run *run)
{
    return is_true(job_attribute(run->job, JOB_RERUNABLE)) && !job_is_interactive(run->job);
}

/* No order has left for it, so it can go back to its queue as if it had never been placed. */
static bool is_unsent(const struct run *run)
{
    return run->state == RUN_PREEMPTING || (run->state == RUN_ORDERED && !run->vetted);
}

static bool is_ending(const struct run *run)
{
    return run_leaving_by(run) > PREEMPT_SUSPEND;
}

bool run_may_give_way(const struct run *run, enum preempt_method method)
{
    return is_unsent(run) || is_ending(run) || method != PREEMPT_REQUEUE || run_is_rerunnable(run);
}

static bool is_stopped(const struct run *run)
{
    return run->state == RUN_SUSPENDED || run_is_being_suspended(run);
}

/* Books what would be left of a run once it is suspended. */
static void count_remainder(struct server *server, const struct run *run, int sign)
{
    struct preemption terms = {.released = is_stopped(run) ? run_preemption(run)->released
                                                           : released_on_suspension(server)};
    struct run remainder = *run;
    remainder.state = RUN_SUSPENDED;
    remainder.preemption = &terms;
    run_count_quietly(server, &remainder, sign);
}

void victims_count(struct server *server, const victim_runs *victims, int sign)
{
    vec_each(victim, victims) {
        const struct run *run = run_find(server, victim->key);
        run_count_quietly(server, run, sign);
        /* Even one that is unsent may have started by the time that hooks have answered. */
        if (victim->method == PREEMPT_SUSPEND && !is_ending(run))
            count_remainder(server, run, -sign);
    }
}

/* Gives the list with one more victim. After the first few, it only counts them. */
static char *list_victim(const char *list, const char *id, enum preempt_method method)
{
    static const char more[] = " and ";
    const char *rest = list ? strstr(list, more) : NULL;
    int named = 0;
    if (rest)
        return xasprintf("%.*s%s%lld more", (int)(rest - list), list, more,
                         strtoll(rest + strlen(more), NULL, 10) + 1);
    for (const char *item = list; item; item = strchr(item + 1, ','))
        named++;
    if (named == MAX_NAMED)
        return xasprintf("%s%s1 more", list, more);
    return xasprintf("%s%sjob %s by %s", list ? list : "", list ? ", " : "", id,
                     preempt_method_name(method));
}

/* A top job has no run yet when its way is cleared, so it gets one that waits. */
static void note_displaced(struct server *server, struct beneficiary beneficiary, const char *id,
                           enum preempt_method method)
{
    struct job *job = beneficiary.job;
    if (!job || job->finished)
        return;
    struct run *run = job_run(job, beneficiary.index);
    if (!run && !job->array) {
        run = NEW(struct run);
        run->index = INDEX_NONE;
        job_add_run(job, run);
    }
    if (!run || run->state == RUN_ENDED)
        return;
    AUTO_FREE char *list = list_victim(run_preemption(run)->displaced, id, method);
    intern_assign(&preemption_of(run)->displaced, list);
    journal_run(server, run);
}

static void note_cause(struct server *server, struct run *run, const struct victim_run *victim,
                       struct beneficiary beneficiary)
{
    struct preemption *self = preemption_of(run);
    AUTO_FREE char *id = job_id(server, run->job, run->index);
    self->method = victim->method;
    self->under_way = true;
    self->time = server_now(server);
    self->rank = victim->rank;
    self->for_job = beneficiary.job ? beneficiary.job->id : 0;
    intern_assign(&self->for_id, beneficiary.id);
    log_line("job %s: Job preempted by %s%s%s", id, preempt_method_name(victim->method),
             beneficiary.id ? " for " : "", beneficiary.id ? beneficiary.id : "");
    journal_run(server, run);
    note_displaced(server, beneficiary, id, victim->method);
}

static void order_suspension(struct server *server, struct run *run)
{
    run->preemption->suspensions++;
    intern_assign(&run->preemption->released, released_on_suspension(server));
    run->stop_reports = 0;
    each_run_host(part, run)
        part->stop_reports = 0;
}

static void delete_victim(struct server *server, struct run *run)
{
    struct job *job = run->job;
    AUTO_FREE char *by = xasprintf("Scheduler@%s", server->host);
    if (job->array) {
        emit_run(server, EVENT_JOB_TAKEN_AWAY, run);
        subjob_delete(server, job, run->index, by, false);
        job_refresh(server, job);
        return;
    }
    job_delete(server, job, by, false);
    emit(server, EVENT_JOB_TAKEN_AWAY, .job = job);
}

void victim_stop(struct server *server, const struct victim_run *victim,
                 struct beneficiary beneficiary)
{
    struct run *run = run_find(server, victim->key);
    if (!run || is_ending(run) || (victim->method == PREEMPT_SUSPEND && is_stopped(run)))
        return;
    if (is_unsent(run)) {
        run_withdraw(server, run);
        return;
    }
    note_cause(server, run, victim, beneficiary);
    if (victim->method == PREEMPT_SUSPEND)
        order_suspension(server, run);
    emit_run(server, EVENT_RUN_PREEMPTED, run);
    if (victim->method == PREEMPT_REQUEUE)
        run_stop(server, run, ACTION_RERUN, NULL, false);
    else if (victim->method == PREEMPT_DELETE)
        delete_victim(server, run);
}

static bool has_stopped_everywhere(const struct run *run)
{
    each_run_host(part, run)
        if (run_host_is_live(part) && part->stop_reports < REPORTS_AS_PROOF)
            return false;
    return run->hosts || run->stop_reports >= REPORTS_AS_PROOF;
}

/* Without a walltime, preempt_order goes by how much of its cput a run has used. */
static void note_cput(struct server *server, struct run *run)
{
    const char *limit = props_get(&run->shape->resources, "cput");
    if (!limit || props_get(&run->shape->resources, "walltime") ||
        run->usage.cput - run_preemption(run)->mirrored_cput <=
            value_amount(TYPE_DURATION, limit) / 100 ||
        !is_true(object_value(server->config.objects[KIND_SCHED], "preemptive_sched")))
        return;
    preemption_of(run)->mirrored_cput = run->usage.cput;
    emit_run(server, EVENT_RUN_STANDING, run);
}

void victim_note_report(struct server *server, struct run *run, struct run_host *part,
                        struct maybe_int suspension)
{
    note_cput(server, run);
    if (run->state != RUN_RUNNING || run_leaving_by(run) != PREEMPT_SUSPEND)
        return;
    int *reports = part ? &part->stop_reports : &run->stop_reports;
    if (!suspension.given)
        ++*reports;
    else if (suspension.value == run->preemption->suspensions)
        *reports = REPORTS_AS_PROOF;
    if (has_stopped_everywhere(run))
        run_suspend(server, run, SUSPENDED_BY_PREEMPTION);
}

void victim_note_own_end(struct run *run)
{
    if (run_is_spared_if_over(run))
        run->action = ACTION_NONE;
}
