#include "mom/shepherd/run_state.h"

#include <signal.h>
#include <sys/param.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/proto/protocol.h"
#include "mom/start/plan.h"

#define KILL_AGAIN_SECONDS 0.05

int64_t run_state_kill_delay(const struct run_state *self)
{
    return get_int(self->job->order, "kill_delay", DEFAULT_KILL_DELAY);
}

/* A sister's top process only makes its node ready. */
bool run_state_is_over(const struct run_state *self)
{
    return self->top_reaped &&
           (!self->job->sister || self->terminating || *self->finish.ending.failure_cause);
}

void run_state_check_soon(struct run_state *self)
{
    ev_feed_event(self->loop, &self->child, EV_SIGNAL);
}

bool run_state_is_logging_in(const struct run_state *self)
{
    return self->job->script && plan_is_pending(self->job->start_plan);
}

void run_state_fail(struct run_state *self, const char *cause, const struct error *err)
{
    ending_fail(&self->finish.ending, cause, err);
    log_line("job %s did not start: %s", self->job->id, err->text);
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
    if (!self->terminating && delay > 0) {
        /* Stopped first, so that no script outruns its own TERM once its child has died of one. */
        process_tree_stop(&self->tree);
        process_tree_signal(&self->tree, SIGTERM, 0);
        /* An interactive shell ignores TERM. */
        if (self->job->interactive && !self->top_reaped)
            kill(self->top, SIGHUP);
        containment_freeze(self->job->containment, false);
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
                 (struct counted){containment_cpu_ms(containment),
                                  meter_judge_memory(&self->meter, memory, is_last)});
}

void run_state_put_leftovers(const struct run_state *self, struct writer *report)
{
    if (self->leftovers.state != LEFTOVERS_UNHEEDED)
        put_bool(report, "over", true);
    if (self->leftovers.state == LEFTOVERS_GONE)
        put_int(report, "leftovers", self->finish.ending.leftovers);
}

void run_state_report_usage(struct run_state *self)
{
    AUTO_WRITER struct writer out = {0};
    run_frame_begin(&out, "run.usage", self->job->key);
    put_usage(&out, &self->meter, monotonic_ms());
    if (tasks_terminal_is_unattended(self->tasks))
        put_bool(&out, "unattended", true);
    if (run_state_is_logging_in(self))
        put_bool(&out, "login", true);
    run_state_put_leftovers(self, &out);
    frame_end(&out);
    agent_link_send(self->link, &out);
}

void run_state_record(struct run_state *self, enum stage stage)
{
    AUTO_WRITER struct writer out = {0};
    self->stage = MAX(self->stage, stage);
    frame_begin(&out, "run.progress");
    put_int(&out, "stage", self->stage);
    put_int(&out, "counted_ms", self->meter.counted_ms);
    if (self->meter.running)
        put_int(&out, "since_ms", self->meter.since_ms);
    put_usage(&out, &self->meter, monotonic_ms());
    put_bool(&out, "over", self->leftovers.state != LEFTOVERS_UNHEEDED);
    if (self->stage > STAGE_RUNNING) {
        put_ending(&out, &self->finish.ending);
        finish_put_progress(&self->finish, self->stage, &out);
        job_hooks_put_progress(&self->hooks, &out);
        put_bool(&out, "terminating", self->terminating);
        put_bool(&out, "dismissed", self->dismissed);
    }
    if (self->subprocess > 0) {
        put_map(&out, "errand");
        put_int(&out, "session", self->subprocess);
        put_int(&out, "born", since_boot_ms());
        put_end(&out);
    }
    frame_end(&out);
    agent_link_record(self->link, &out);
}
