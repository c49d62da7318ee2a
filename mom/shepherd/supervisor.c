#include "mom/shepherd/supervisor.h"

#include <sys/wait.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/base/shutdown.h"
#include "mom/job/launch.h"
#include "mom/job/shm_paths.h"
#include "mom/job/spool.h"
#include "mom/owner/subprocess.h"
#include "mom/shepherd/enforce.h"
#include "mom/shepherd/leftovers.h"
#include "mom/shepherd/outcome.h"
#include "mom/shepherd/run_orders.h"

static void on_killer(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct run_state *self = timer->data;
    leftovers_count(self);
    /* First, or a login shell might live to report the death of its script instead. */
    if (!self->top_reaped)
        kill(self->top, SIGKILL);
    cgroup_kill(&self->job->containment->cgroup);
    process_tree_signal(&self->tree, SIGKILL, 0);
}

/* Children */

static void note_end(struct run_state *self, pid_t child, int status)
{
    int exit_status = pbs_exit_status(status);
    tasks_note_end(self->tasks, child, exit_status);
    if (child != self->top || self->top_reaped)
        return;
    self->top_reaped = true;
    if (!self->finish.ending.exceeded)
        self->finish.ending.exit_status = exit_status;
}

/* True while a child is left. Orphans come to the shepherd, so without one the job is gone. */
static bool reap(struct run_state *self)
{
    int status = 0;
    struct rusage used;
    for (pid_t child; (child = wait4(-1, &status, WNOHANG | WUNTRACED, &used)) >= 0;) {
        if (child == 0)
            return true;
        /* The owner may signal a subprocess, but must not hold the node by stopping it. */
        if (WIFSTOPPED(status) && self->phase != PHASE_RUNNING)
            kill(child, SIGCONT);
        if (WIFSTOPPED(status))
            continue;
        meter_add_reaped(&self->meter, &used);
        note_end(self, child, status);
    }
    return false;
}

static void note_last_end(struct run_state *self)
{
    struct ending *ending = &self->finish.ending;
    self->tree.members.count = 0;
    enforce_memory(self, NULL);
    ending->starved = ending->exit_status > 0 && containment_was_starved(self->job->containment);
    run_state_sample(self, true);
    meter_set_running(&self->meter, false, monotonic_ms());
}

static void follow_own_end(struct run_state *self, bool any_left)
{
    if (!any_left || self->finish.ending.exit_status <= EXIT_STATUS_SIGNALLED) {
        leftovers_await(self);
        return;
    }
    if (!self->signalled)
        leftovers_add(self, process_tree_count_workers(&self->tree));
    /* A script may still be handling the signal that its login shell has died of. */
    run_state_terminate(self, self->job->order->kill_delay);
}

/* A shutdown may take away something that the job needs before the shepherd gets its TERM. */
static void excuse_failure(struct run_state *self)
{
    struct ending *ending = &self->finish.ending;
    if (ending->exit_status > 0 && !self->terminating && !ending->cause &&
        host_is_shutting_down()) {
        log_line("job %s failed while the host shuts down, so its run is lost",
                 self->job->order->id);
        ending->lost = true;
    }
}

static void check_children(struct run_state *self)
{
    bool any_left = reap(self), over = run_state_is_over(self);
    struct ending *ending = &self->finish.ending;
    if (self->phase != PHASE_RUNNING)
        return;
    if (over && self->stage < STAGE_ENDED)
        excuse_failure(self);
    if (over && !any_left)
        note_last_end(self);
    if (over && (!any_left || self->stage < STAGE_ENDED))
        run_state_record(self, STAGE_ENDED);
    if (over && !self->terminating)
        follow_own_end(self, any_left);
    if (!any_left && leftovers_settle(self) && over &&
        tasks_drain(self->tasks, or_empty(ending->final_message),
                    !self->dismissed && !ending->cause))
        outcome_begin_finishing(self);
}

static void on_child(UNUSED struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    check_children(watcher->data);
}

static void on_drained(void *context)
{
    check_children(context);
}

/* The start */

static const char ended_early[] = "it was ended before it started";

static void report_start(struct run_state *self)
{
    AUTO_WRITER struct writer out = {0};
    BEGIN_MESSAGE(&out, started_report,
                  {self->job->order->key, run_state_top(self), .born = since_boot_ms()});
    job_hooks_end_report(&self->hooks, &out);
    agent_link_report_start(self->link, &out);
}

static void on_launched(void *context, const struct message *reply)
{
    struct run_state *self = context;
    self->phase = PHASE_RUNNING;
    if (!reply && containment_was_starved(self->job->containment)) {
        run_state_fail(self, "owner", "it ran out of memory before it started");
    } else if (!reply || (self->terminating && !IS_MESSAGE(reply, executing_reply))) {
        run_state_fail(self, self->terminating ? "killed" : "node", ended_early);
    } else if (IS_MESSAGE(reply, failure_reply)) {
        struct failure_reply failure = READ(failure_reply, reply->body);
        run_state_fail(self, failure.cause, failure.text);
    } else {
        meter_set_running(&self->meter, !self->job->order->sister, monotonic_ms());
        run_state_record(self, STAGE_RUNNING);
        report_start(self);
        enforce_start(self);
        run_orders_follow_update(self);
    }
    check_children(self);
}

static void launch(struct run_state *self)
{
    struct error err;
    struct containment *containment = self->job->containment;
    AUTO_STRINGS strings paths = {0};
    if (shm_paths_list(self->job, &paths))
        containment->ipc = ipc_open(containment->host.ipc_settings, &paths, containment->tag);
    if (spool_create(self->job, &err)) {
        if (self->hooks.ends_unlaunched) {
            outcome_begin_finishing(self);
            return;
        }
        struct subprocess subprocess = {.work = launch_job,
                                        .done = on_launched,
                                        .task = self->job,
                                        .context = self,
                                        .containment = containment};
        self->top = self->job->order->interactive
                        ? tasks_start_on_terminal(self->tasks, subprocess)
                        : subprocess_start(self->loop, &self->job->owner, subprocess);
        self->top_reaped = self->top < 0;
        if (self->top > 0)
            return;
        error_set_errno(&err, "cannot start a process");
    }
    run_state_fail(self, "node", err.text);
    outcome_report(self);
}

static void on_begun(void *context)
{
    struct run_state *self = context;
    if (self->terminating)
        run_state_fail(self, "killed", ended_early);
    if (self->finish.ending.cause)
        outcome_report(self);
    else
        launch(self);
}

void supervisor_launch(struct run_state *self)
{
    self->top_reaped = true; /* while hooks run, there is none to signal */
    lease_watch_start(self->loop, &self->lease);
    job_hooks_fire(&self->hooks, MOMENT_BEGIN, on_begun, self);
}

struct run_state *supervisor_create(struct ev_loop *loop, struct job *job, struct agent_link *link)
{
    struct run_state *self = NEW(struct run_state);
    *self = (struct run_state){
        .loop = loop, .job = job, .link = link, .tree = process_tree_of_self(), .finish.job = job};
    self->hooks = (struct job_hooks){
        .loop = loop, .job = job, .link = link, .finish = &self->finish, .meter = &self->meter};
    self->tasks = tasks_create(loop, &self->hooks, on_drained, self);
    ev_signal_init(&self->child, on_child, SIGCHLD);
    ev_init(&self->killer, on_killer);
    self->child.data = self->killer.data = self;
    ev_signal_start(loop, &self->child);
    enforce_prepare(self);
    run_orders_await(self);
    return self;
}

void supervisor_destroy(struct run_state *self)
{
    if (!self)
        return;
    ev_signal_stop(self->loop, &self->child);
    ev_signal_stop(self->loop, &self->interrupt);
    ev_signal_stop(self->loop, &self->shutdown);
    ev_timer_stop(self->loop, &self->resumer);
    job_hooks_free(&self->hooks);
    tasks_destroy(self->tasks);
    message_free(self->update);
    process_tree_free(&self->tree);
    buf_free(&self->finish.note);
    strings_free(&self->finish.texts);
    free(self);
}
