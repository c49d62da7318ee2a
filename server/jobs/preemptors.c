#include "server/jobs/preemptors.h"

#include <sys/param.h>

#include "common/base/log.h"
#include "common/base/table.h"
#include "server/jobs/run_lifecycle.h"
#include "server/jobs/victims.h"
#include "server/limits/vnode_fit.h"
#include "server/model/job_index.h"
#include "server/store/journal.h"

enum {
    /* Beyond its kill_delay, for a victim to die and have its output delivered. */
    GRACE_MS = 60 * 1000,
    /* With a node that is down. After a restart of the server, they all are. */
    PATIENCE_MS = 10 * 1000,
    PATIENCE_AT_START_MS = 60 * 1000,
};

static void review_soon(struct server *server, struct run_key key)
{
    struct run *run = run_find(server, key);
    if (!run || run->state != RUN_PREEMPTING || run->kept->to_review)
        return;
    run->kept->to_review = true;
    vec_push(&server->preemptions->kept_to_review, key);
}

static int64_t wake_after(struct server *server, const struct run *run, int64_t delay_ms)
{
    timers_add(&server->timers,
               (struct timer){server->now_ms + delay_ms, run->job->id, run->index});
    return server->now_ms + delay_ms;
}

static void withdraw(struct server *server, struct run *run, const char *why)
{
    AUTO_FREE char *id = job_id(server, run->job, run->index);
    log_line("job %s gives up the place that preemption was to free: %s", id, why);
    run_withdraw(server, run);
}

/* NULL if it has gone. The number of a withdrawn run is used again, by one that nobody awaits. */
static struct run *find_victim(const struct server *server, const struct victim_run *victim)
{
    struct run *run = run_find(server, victim->key);
    return run_preemption(run)->awaited_by.count ? run : NULL;
}

static const struct run *find_awaited(const struct server *server, const struct kept_place *kept,
                                      const struct victim_run *victim)
{
    const struct run *run = find_victim(server, victim);
    return run && (!kept->told || run_leaving_by(run)) ? run : NULL;
}

const struct run *preemptor_awaits(const struct server *server, const struct run *run,
                                   size_t *count)
{
    const struct run *first = NULL;
    *count = 0;
    vec_each(victim, &run->kept->victims) {
        const struct run *awaited = find_awaited(server, run->kept, victim);
        first = first ? first : awaited;
        *count += awaited != NULL;
    }
    return first;
}

bool victim_keeps_nodes(const struct server *server, const struct run *run)
{
    const struct preemption *fate = run_preemption(run);
    if (!fate->under_way || fate->method != PREEMPT_REQUEUE ||
        queue_is_preemptible(server, run->shape->queue))
        return false;
    vec_each(key, &fate->awaited_by) {
        const struct run *waiter = run_find(server, *key);
        if (waiter && waiter->state == RUN_PREEMPTING && waiter->job->id == fate->for_job &&
            waiter->started <= fate->time)
            return true;
    }
    return false;
}

static void await_victims(struct server *server, struct run *run)
{
    vec_each(victim, &run->kept->victims) {
        struct run *other = run_find(server, victim->key);
        if (other)
            vec_push(&preemption_of(other)->awaited_by, run_key_of(run));
    }
}

static void set_deadline(struct server *server, struct run *run)
{
    int64_t delay = 0;
    vec_each(victim, &run->kept->victims) {
        const struct run *other = find_victim(server, victim);
        delay = MAX(delay, other ? run_kill_delay(server, other) : 0);
    }
    run->kept->deadline_ms = wake_after(server, run, MIN(delay, INT32_MAX) * 1000 + GRACE_MS);
}

/* So that the scheduler chooses no others for the next job, while hooks are asked about this. */
static void propose_victims(struct server *server, const struct kept_place *kept, bool proposed)
{
    vec_each(victim, &kept->victims) {
        struct run *other = find_victim(server, victim);
        if (!other)
            continue;
        other->preemption->proposed = proposed ? victim->method : PREEMPT_NONE;
        emit_run(server, EVENT_RUN_STANDING, other);
    }
}

void preemptor_begin(struct server *server, struct run *run, victim_runs *victims, bool forced)
{
    run->kept->victims = *victims;
    run->kept->forced = forced;
    *victims = (victim_runs){0};
    await_victims(server, run);
    propose_victims(server, run->kept, true);
    emit_run(server, EVENT_RUN_PREEMPTING, run);
}

void preemptor_cleared(struct server *server, struct run *run)
{
    run->kept->cleared = true;
    review_soon(server, run_key_of(run));
}

void preemptors_withdraw(struct server *server, struct job *job)
{
    table_each(run, job_preempting_runs(job) ? job->runs : NULL)
        if (run->state == RUN_PREEMPTING)
            withdraw(server, run, "it is being changed");
}

void preemptor_wake(struct server *server, struct run *run)
{
    review_soon(server, run_key_of(run));
}

void preemptors_open(struct server *server)
{
    for (struct run *run = server->active_runs, *next = NULL; run; run = next) {
        next = run->next;
        if (run->state != RUN_PREEMPTING)
            continue;
        /* Since a backup, it may have run. */
        if (!run->kept->told || server->awaited_hosts) {
            withdraw(server, run, "the server has restarted");
            continue;
        }
        await_victims(server, run);
        set_deadline(server, run);
        run->kept->patient_until_ms = wake_after(server, run, PATIENCE_AT_START_MS);
    }
}

/* The review */

static bool is_still_wanted(const struct server *server, const struct run *run)
{
    const struct job *job = run->job;
    bool withheld = job_holds(job) || job_execution_time(job) > server_now(server);
    return job_member(job, run->member)->state == MEMBER_IN_PLAY && job->ending == ENDING_NATURAL &&
           !subjob_awaits_deletion(run) && (run->kept->forced || !withheld);
}

/* One of its own that cannot start it, or NULL. */
static const struct vnode *unusable_vnode(const struct server *server, const struct run *run)
{
    vec_each(site, &run->sites) {
        const struct vnode *vnode = vnode_find(server, site->vnode);
        if (!vnode->usable)
            return vnode;
    }
    return NULL;
}

static bool victims_can_stop(const struct server *server, const struct kept_place *kept)
{
    vec_each(victim, &kept->victims) {
        const struct run *other = find_victim(server, victim);
        if (other && (!run_may_give_way(other, victim->method) || run_silent_host(server, other)))
            return false;
    }
    return true;
}

static void stop_victims(struct server *server, struct run *run)
{
    AUTO_FREE char *id = job_id(server, run->job, run->index);
    propose_victims(server, run->kept, false);
    run->kept->told = true;
    set_deadline(server, run);
    /* A victim's end may doom the job, by a dependency. */
    for (size_t i = 0; run->kept && i < run->kept->victims.count; i++) {
        struct victim_run victim = run->kept->victims.items[i];
        if (find_victim(server, &victim))
            victim_stop(server, &victim, (struct beneficiary){run->job, run->index, id});
    }
    journal_run(server, run);
}

static void give_up_on_victims(struct server *server, struct run *run)
{
    vec_each(victim, &run->kept->victims) {
        struct run *other = find_victim(server, victim);
        if (!other || !run_leaving_by(other))
            continue;
        other->preemption->overdue = true;
        emit_run(server, EVENT_RUN_STANDING, other);
    }
    withdraw(server, run, "its victims have not stopped in time");
}

/* False once it has waited long enough for a node that is down. */
static bool is_patient(struct server *server, struct run *run, bool any_down)
{
    int64_t *until_ms = &run->kept->patient_until_ms;
    if (!any_down || !*until_ms)
        *until_ms = any_down ? wake_after(server, run, PATIENCE_MS) : 0;
    return !any_down || *until_ms > server->now_ms;
}

/* It looks at the last alone, so that the end of each of many victims costs little. */
static const struct run *drop_stopped(const struct server *server, struct kept_place *kept)
{
    for (victim_runs *victims = &kept->victims; victims->count; victims->count--) {
        const struct run *awaited = find_awaited(server, kept, &victims->items[victims->count - 1]);
        if (awaited)
            return awaited;
    }
    return NULL;
}

static void follow_victims(struct server *server, struct run *run)
{
    const struct run *awaited = drop_stopped(server, run->kept);
    const struct vnode *closed = unusable_vnode(server, run);
    if (closed && closed->host->agent)
        withdraw(server, run, "a node takes no more jobs");
    else if (!is_patient(server, run, closed || (awaited && run_silent_host(server, awaited))))
        withdraw(server, run, "a node is down");
    else if (!awaited && !closed && vnodes_can_bear(server, run))
        run_order_kept(server, run);
    else if (!awaited && !closed)
        withdraw(server, run, "its nodes no longer have room");
    else if (run->kept->deadline_ms <= server->now_ms)
        give_up_on_victims(server, run);
}

static void review(struct server *server, struct run *run)
{
    struct kept_place *kept = run->kept;
    kept->to_review = false;
    if (!is_still_wanted(server, run)) {
        withdraw(server, run, "it may no longer start");
        return;
    }
    if (!kept->told && (unusable_vnode(server, run) || !victims_can_stop(server, kept))) {
        withdraw(server, run, "its nodes or its victims have changed");
        return;
    }
    if (!kept->told && kept->cleared)
        stop_victims(server, run);
    if (run->state == RUN_PREEMPTING && kept->told)
        follow_victims(server, run);
}

void preemptors_review(struct server *server)
{
    __typeof__(server->preemptions->kept_to_review) *keys = &server->preemptions->kept_to_review;
    /* The list may grow meanwhile. */
    for (size_t i = 0; i < keys->count; i++) {
        struct run *run = run_find(server, keys->items[i]);
        if (run && run->state == RUN_PREEMPTING)
            review(server, run);
    }
    keys->count = 0;
}

/* Events */

static void review_with_waiters(struct server *server, const struct run *run)
{
    if (run->state == RUN_PREEMPTING)
        review_soon(server, run_key_of(run));
    vec_each(key, &run_preemption(run)->awaited_by)
        review_soon(server, *key);
}

/* The run that waited for them is withdrawn. */
static void release_victims(struct server *server, const struct kept_place *kept)
{
    if (!kept->told) {
        propose_victims(server, kept, false);
        return;
    }
    vec_each(victim, &kept->victims) {
        struct run *other = find_victim(server, victim);
        if (other)
            emit_run(server, EVENT_RUN_STANDING, other);
    }
}

static void follow_vnode(struct server *server, const struct vnode *vnode)
{
    vec_each(slot, &vnode->slots) {
        struct run *run = slot->run;
        if (run)
            review_with_waiters(server, run);
        if (run && run_preemption(run)->unreachable && vnode->host->agent) {
            run->preemption->unreachable = false;
            emit_run(server, EVENT_RUN_STANDING, run);
        }
    }
}

void preemptors_on_event(struct server *server, const struct event *event)
{
    struct job *job = event->job;
    struct run *run = event->run;
    if (event->kind == EVENT_VNODE_CHANGED) {
        follow_vnode(server, event->vnode);
    } else if (event->kind == EVENT_RUN_CHANGED) {
        review_with_waiters(server, run);
        if (run->kept && run->state == RUN_WAITING)
            release_victims(server, run->kept);
    } else if (event->kind == EVENT_JOB_CHANGED && job_preempting_runs(job) &&
               (!job->array || job->array->reviewed_revision != job->revision ||
                job->state != event->number)) {
        if (job->array)
            job->array->reviewed_revision = job->revision;
        table_each(each, job->runs)
            if (each->state == RUN_PREEMPTING)
                review_soon(server, run_key_of(each));
    }
}
