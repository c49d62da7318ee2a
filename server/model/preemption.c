#include "server/model/preemption.h"

#include "common/base/intern.h"

const struct preemption *run_preemption(const struct run *run)
{
    static const struct preemption none;
    return run && run->preemption ? run->preemption : &none;
}

struct preemption *preemption_of(struct run *run)
{
    if (!run->preemption)
        run->preemption = NEW(struct preemption);
    return run->preemption;
}

void preemption_forget_cause(struct preemption *preemption)
{
    preemption->method = PREEMPT_NONE;
    preemption->time = preemption->rank = preemption->for_job = 0;
    intern_assign(&preemption->for_id, NULL);
}

void preemption_conclude(struct run *run)
{
    struct preemption *self = run->preemption;
    if (!self)
        return;
    bool requeued = run->state == RUN_WAITING;
    /* It may have ended by itself, or by qdel, before the order took effect. */
    bool in_vain = self->method == PREEMPT_SUSPEND ? self->under_way || requeued
                                                   : self->method == PREEMPT_REQUEUE && !requeued;
    if (in_vain)
        preemption_forget_cause(self);
    /* One that gives up its place has yet to start, and its victims stop all the same. */
    if (requeued && !run->kept)
        intern_assign(&self->displaced, NULL);
    intern_assign(&self->released, NULL);
    vec_free(&self->awaited_by);
    *self = (struct preemption){.method = self->method,
                                .time = self->time,
                                .for_job = self->for_job,
                                .for_id = self->for_id,
                                .requeues = self->requeues,
                                .displaced = self->displaced};
}

void preemptions_free(struct preemptions *preemptions)
{
    vec_free(&preemptions->kept_to_review);
    vec_free(&preemptions->to_review);
    vec_free(&preemptions->to_resume);
}

bool run_is_being_suspended(const struct run *run)
{
    return run_preemption(run)->under_way && run->preemption->method == PREEMPT_SUSPEND;
}

bool run_waits_to_resume(const struct run *run)
{
    return run && run->state == RUN_SUSPENDED && run_preemption(run)->resumes;
}

enum preempt_method run_leaving_by(const struct run *run)
{
    const struct run_hosts *hosts = run->hosts;
    if (run->action == ACTION_DELETE)
        return PREEMPT_DELETE;
    if (run->action == ACTION_RERUN ||
        (hosts && (hosts->outcome != OUTCOME_NONE || hosts->table->over)))
        return PREEMPT_REQUEUE;
    return run_is_being_suspended(run) ? PREEMPT_SUSPEND : PREEMPT_NONE;
}

int64_t run_paused(const struct run *run, int64_t now)
{
    const struct preemption *self = run_preemption(run);
    return self->paused +
           (self->suspended_at && now > self->suspended_at ? now - self->suspended_at : 0);
}

bool run_is_spared_if_over(const struct run *run)
{
    return run_preemption(run)->under_way && run->preemption->method == PREEMPT_REQUEUE &&
           run->action == ACTION_RERUN && !run->hosts && !run->forced;
}
