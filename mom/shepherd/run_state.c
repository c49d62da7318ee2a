#include "mom/shepherd/run_state.h"

#include <signal.h>
#include <sys/param.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/start/plan.h"

#define KILL_AGAIN_SECONDS 0.05

/* A sister's top process only makes its node ready. */
bool run_state_is_over(const struct run_state *self)
{
    return self->top_reaped &&
           (!self->job->order->sister || self->terminating || self->finish.ending.cause);
}

void run_state_check_soon(struct run_state *self)
{
    ev_feed_event(self->loop, &self->child, EV_SIGNAL);
}

bool run_state_is_logging_in(const struct run_state *self)
{
    return self->job->script && plan_is_pending(self->job->start_plan);
}

void run_state_fail(struct run_state *self, const char *cause, const char *text)
{
    finish_fail(&self->finish, cause, text);
    log_line("job %s did not start: %s", self->job->order->id, text);
}

void run_state_kill_after(struct run_state *self, int64_t seconds)
{
    if (ev_is_active(&self->killer) &&
        ev_timer_remaining(self->loop, &self->killer) < (double)seconds)
        return;
    ev_timer_stop(self->loop, &self->killer);
    ev_timer_set(&self->killer, (double)seconds, KILL_AGAIN_SECONDS);
    ev_timer_start(self->loop, &self->killer);
}

void run_state_terminate(struct run_state *self, int64_t delay)
{
    tasks_end_attached(self->tasks);
    if (!self->terminating && delay > 0) {
        /* Stopped first, so that no script outruns its own TERM once its child has died of one. */
        process_tree_stop(&self->tree);
        process_tree_signal(&self->tree, SIGTERM, 0);
        /* An interactive shell ignores TERM. */
        if (self->job->order->interactive && !self->top_reaped)
            kill(self->top, SIGHUP);
        cgroup_freeze(&self->job->containment->cgroup, false);
        process_tree_continue(&self->tree);
    }
    /* There may be no process whose end would be noticed. */
    if (!self->terminating)
        run_state_check_soon(self);
    self->terminating = true;
    ev_timer_stop(self->loop, &self->walltime);
    run_state_kill_after(self, delay);
}

void run_state_sample(struct run_state *self, bool is_last)
{
    const struct containment *containment = self->job->containment;
    const process_list *living = &self->tree.members;
    struct memory_reading memory = containment_memory(containment, living, self->meter.memory);
    meter_sample(&self->meter, living,
                 control_cpu_ms(&containment->cgroup.folders[CONTROL_CPUTIME]),
                 meter_judge_memory(&self->meter, memory, is_last));
}

struct top_process run_state_top(const struct run_state *self)
{
    return (struct top_process){self->top, self->job->jobdir, self->job->owner.home};
}

struct clearing run_state_clearing(const struct run_state *self)
{
    return (struct clearing){
        self->leftovers.state != LEFTOVERS_UNHEEDED,
        {self->leftovers.state == LEFTOVERS_GONE, self->finish.ending.leftovers}};
}

void run_state_report_usage(struct run_state *self)
{
    AUTO_WRITER struct writer out = {0};
    PUT_MESSAGE(&out, usage_report,
                {self->job->order->key, meter_read(&self->meter, monotonic_ms()),
                 .login = run_state_is_logging_in(self),
                 .unattended = tasks_terminal_is_unattended(self->tasks),
                 .suspension = GIVEN(self->suspended ? self->job->current.suspension : 0),
                 .clearing = run_state_clearing(self)});
    agent_link_send(self->link, &out);
}

void run_state_record(struct run_state *self, enum stage stage)
{
    AUTO_WRITER struct writer out = {0};
    self->stage = MAX(self->stage, stage);
    struct run_progress progress = {
        .stage = self->stage,
        .counted_ms = self->meter.counted_ms,
        .since_ms = self->meter.running ? self->meter.since_ms : 0,
        .usage = meter_read(&self->meter, monotonic_ms()),
        .over = run_state_clearing(self).over,
        .subprocess = MAX(self->subprocess, 0),
        .born = self->subprocess > 0 ? since_boot_ms() : 0,
        .terminating = self->terminating,
        .dismissed = self->dismissed,
        .remark = self->hooks.remark,
    };
    if (self->stage > STAGE_RUNNING)
        finish_describe(&self->finish, &progress);
    BEGIN_MESSAGE(&out, run_progress, progress);
    if (self->stage > STAGE_RUNNING)
        job_hooks_put_reports(&self->hooks, &out);
    frame_end(&out);
    agent_link_record(self->link, &out);
}
