#include "mom/shepherd/supervisor.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "common/io.h"
#include "common/log.h"
#include "mom/contain/containment.h"
#include "mom/layout.h"
#include "mom/lease.h"
#include "mom/record.h"
#include "mom/shepherd/errand.h"
#include "mom/shepherd/finish.h"
#include "mom/shepherd/job_hooks.h"
#include "mom/shepherd/launch.h"
#include "mom/shepherd/live_output.h"
#include "mom/shepherd/salvage.h"
#include "mom/shepherd/spool.h"
#include "mom/shepherd/tasks.h"
#include "mom/shepherd/usage.h"

#define KILL_AGAIN_SECONDS 0.05

enum {
    DEFAULT_KILL_DELAY = 10,
    /* For what a job has left running to end by itself, as the `tee` of `exec > >(tee log)` will.
     */
    LEFTOVER_KILL_DELAY = 1,
    TICKS_PER_REPORT = 4, /* a tick is a second */
};

enum phase {
    PHASE_LAUNCHING, /* the top process is staging in, and has not executed the job */
    PHASE_RUNNING,   /* until no process is left */
    PHASE_FINISHING, /* an errand delivers the output */
    PHASE_OVER,
};

struct supervisor {
    struct ev_loop *loop;
    struct job *job;
    struct agent_link *link;
    enum phase phase;
    pid_t top;
    bool top_reaped, suspended, terminating;
    int64_t ticks;
    struct message *update;
    struct family family;
    struct usage usage;
    struct finish finish;
    struct tasks *tasks;
    bool dismissed; /* by an order to kill it */
    struct job_hooks hooks;
    struct lease_watch lease;
    ev_signal child, interrupt, shutdown;
    ev_timer tick, walltime, killer;
    ev_io memory_alarm;
};

static int64_t kill_delay(const struct supervisor *self)
{
    return get_int(self->job->order, "kill_delay", DEFAULT_KILL_DELAY);
}

/* A sister's top process only makes its node ready. */
static bool is_over(const struct supervisor *self)
{
    return self->top_reaped &&
           (!self->job->sister || self->terminating || *self->finish.ending.failure_cause);
}

static void fail_run(struct supervisor *self, const char *cause, const struct error *err)
{
    snprintf(self->finish.ending.failure_cause, sizeof self->finish.ending.failure_cause, "%s",
             cause);
    self->finish.ending.failure = *err;
    log_line("job %s did not start: %s", self->job->id, err->text);
}

/* The end */

static void put_results(struct writer *out, const struct supervisor *self)
{
    const struct finish *finish = &self->finish;
    put_int(out, "exit_status", finish->ending.exit_status);
    if (!finish->ending.lost)
        put_usage(out, &self->usage, monotonic_ms());
    put_int(out, "session", self->top);
    put_str(out, "jobdir", self->job->jobdir);
    put_time(out, "ended", wall_clock_ms() / 1000);
    put_str(out, "exceeded", finish->ending.exceeded);
    put_bool(out, "delivered", finish->delivered);
    put_str(out, "note", finish->note.size ? finish->note.data : NULL);
    put_bool(out, "lost", finish->ending.lost);
}

static void send_outcome(void *context)
{
    struct supervisor *self = context;
    const struct ending *ending = &self->finish.ending;
    AUTO_WRITER struct writer out = {0};
    run_frame_begin(&out, *ending->failure_cause ? "run.failed" : "run.ended", self->job->key);
    if (*ending->failure_cause) {
        put_str(&out, "cause", ending->failure_cause);
        put_str(&out, "text", ending->failure.text);
    } else {
        put_results(&out, self);
    }
    job_hooks_put_reports(&self->hooks, &out);
    frame_end(&out);
    spool_clear(self->job, self->finish.kept);
    agent_link_report_outcome(self->link, &out);
}

static void report_outcome(struct supervisor *self)
{
    containment_release(self->job->containment);
    if (self->finish.ending.starved) {
        buf_separate(&self->finish.note, "; ");
        buf_add_text(&self->finish.note, "its node ran out of memory, and killed a process of it");
    }
    self->phase = PHASE_OVER;
    lease_watch_stop(self->loop, &self->lease);
    ev_timer_stop(self->loop, &self->killer);
    job_hooks_fire(&self->hooks, MOMENT_END, send_outcome, self);
}

static void on_finished(void *context, const struct message *reply)
{
    struct supervisor *self = context;
    ev_timer_stop(self->loop, &self->killer);
    /* A copy that its killed errand has left behind. */
    if (!reply)
        family_signal(&self->family, SIGKILL, 0);
    finish_conclude(&self->finish, reply ? reply->body : NULL);
    if (self->finish.note.size)
        log_line("job %s: %s", self->job->id, self->finish.note.data);
    report_outcome(self);
}

static void deliver(void *context)
{
    struct supervisor *self = context;
    ev_timer_stop(self->loop, &self->killer);
    if (finish_at_once(&self->finish)) {
        report_outcome(self);
        return;
    }
    struct errand errand = {finish_as_owner, on_finished, &self->finish, self, NULL};
    if (errand_start(self->loop, &self->job->owner, errand) < 0)
        on_finished(self, NULL);
}

static void begin_finishing(struct supervisor *self)
{
    self->phase = PHASE_FINISHING;
    ev_timer_stop(self->loop, &self->tick);
    ev_io_stop(self->loop, &self->memory_alarm);
    ev_timer_stop(self->loop, &self->walltime);
    ev_timer_stop(self->loop, &self->killer);
    job_hooks_fire(&self->hooks, MOMENT_EPILOGUE, deliver, self);
}

/* Ending processes */

static void on_killer(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct supervisor *self = timer->data;
    /* First, or a login shell might live to report the death of its script instead. */
    if (!self->top_reaped)
        kill(self->top, SIGKILL);
    containment_kill(self->job->containment);
    family_signal(&self->family, SIGKILL, 0);
}

/* Never puts off a KILL that is due sooner. */
static void kill_after(struct supervisor *self, int64_t seconds)
{
    if (ev_is_active(&self->killer) &&
        ev_timer_remaining(self->loop, &self->killer) < (double)seconds)
        return;
    ev_timer_stop(self->loop, &self->killer);
    ev_timer_set(&self->killer, (double)seconds, KILL_AGAIN_SECONDS);
    ev_timer_start(self->loop, &self->killer);
}

/* TERM now, unless `delay` is 0, and KILL after it. */
static void terminate(struct supervisor *self, int64_t delay)
{
    if (!self->terminating && delay > 0) {
        /* Stopped first, so that no script outruns its own TERM once its child has died of one. */
        family_stop(&self->family);
        family_signal(&self->family, SIGTERM, 0);
        /* An interactive shell ignores TERM. */
        if (self->job->interactive && !self->top_reaped)
            kill(self->top, SIGHUP);
        family_continue(&self->family);
    }
    /* A sister may have no process whose end would be noticed. */
    if (!self->terminating && self->job->sister)
        ev_feed_event(self->loop, &self->child, EV_SIGNAL);
    self->terminating = true;
    ev_timer_stop(self->loop, &self->walltime);
    kill_after(self, delay);
}

/* Usage and limits */

static void sample(struct supervisor *self)
{
    struct rusage reaped;
    getrusage(RUSAGE_CHILDREN, &reaped);
    const struct containment *containment = self->job->containment;
    struct counted counted = {containment_cpu_ms(containment),
                              self->family.members.count ? containment_memory(containment) : -1};
    usage_sample(&self->usage, &reaped, &self->family.members, counted);
}

static void exceed(struct supervisor *self, const char *resource, int64_t exit_status,
                   int64_t used_ms, int64_t limit)
{
    struct ending *ending = &self->finish.ending;
    ending->exceeded = resource;
    ending->exit_status = exit_status;
    snprintf(ending->last_words, sizeof ending->last_words,
             "=>> PBS: job killed: %s %" PRId64 " exceeded limit %" PRId64, resource,
             used_ms / 1000, limit);
    terminate(self, kill_delay(self));
}

/* `family` is NULL once it is empty. There is no memory for a graceful end. */
static void watch_memory(struct supervisor *self, struct family *family)
{
    struct ending *ending = &self->finish.ending;
    int64_t limit = containment_memory_limit(self->job->containment);
    if (!containment_overran(self->job->containment, family) || ending->exceeded)
        return;
    ending->exceeded = "mem";
    ending->exit_status = EXIT_STATUS_MEMORY;
    snprintf(ending->last_words, sizeof ending->last_words,
             "=>> PBS: job killed: mem exceeded limit %" PRId64 "kb", limit / 1024);
    self->usage.memory = MAX(self->usage.memory, limit);
    if (family) {
        containment_kill(self->job->containment);
        terminate(self, 0);
    }
}

static void on_memory_alarm(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct supervisor *self = watcher->data;
    watch_memory(self, &self->family);
}

/* Ends the job if its time is up, or else sets the timer for when it will be. */
static void watch_walltime(struct supervisor *self)
{
    int64_t limit = get_int(self->job->current, "walltime", -1);
    int64_t used_ms = usage_walltime_ms(&self->usage, monotonic_ms());
    ev_timer_stop(self->loop, &self->walltime);
    if (limit < 0 || self->suspended || self->terminating || is_over(self))
        return;
    if (used_ms / 1000 >= limit) {
        exceed(self, "walltime", EXIT_STATUS_WALLTIME, used_ms, limit);
        return;
    }
    ev_timer_set(&self->walltime, (double)limit - (double)used_ms / 1000, 0);
    ev_timer_start(self->loop, &self->walltime);
}

static void on_walltime(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    watch_walltime(timer->data);
}

static void on_tick(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct supervisor *self = timer->data;
    int64_t limit = get_int(self->job->current, "cput", -1);
    bool reporting = self->ticks++ % TICKS_PER_REPORT == 0;
    watch_memory(self, &self->family);
    if (!reporting && limit < 0)
        return;
    family_refresh(&self->family);
    sample(self);
    if (limit >= 0 && self->usage.cpu_ms / 1000 >= limit && !self->terminating && !is_over(self))
        exceed(self, "cput", EXIT_STATUS_CPUT, self->usage.cpu_ms, limit);
    if (reporting) {
        AUTO_WRITER struct writer out = {0};
        run_frame_begin(&out, "run.usage", self->job->key);
        put_usage(&out, &self->usage, monotonic_ms());
        if (tasks_terminal_is_unattended(self->tasks))
            put_bool(&out, "unattended", true);
        frame_end(&out);
        agent_link_send(self->link, &out);
    }
}

/* Makes the running job what the latest update says. */
static void follow_update(struct supervisor *self)
{
    bool suspended = get_bool(self->job->current, "suspended");
    if (self->phase != PHASE_RUNNING || self->terminating || (self->job->sister && !self->update))
        return;
    if (suspended && !self->suspended)
        family_stop(&self->family);
    else if (!suspended && self->suspended)
        family_continue(&self->family);
    self->suspended = suspended;
    tasks_pause(self->tasks, suspended);
    usage_set_running(&self->usage, !suspended, monotonic_ms());
    watch_walltime(self);
}

/* Children */

static void note_end(struct supervisor *self, pid_t child, int status)
{
    int exit_status =
        WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_STATUS_SIGNALLED + WTERMSIG(status);
    tasks_note_end(self->tasks, child, exit_status);
    if (child != self->top || self->top_reaped)
        return;
    self->top_reaped = true;
    if (!self->finish.ending.exceeded)
        self->finish.ending.exit_status = exit_status;
}

/* True while a child is left. Orphans come to the shepherd, so without one the job is gone. */
static bool reap(struct supervisor *self)
{
    int status = 0;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG | WUNTRACED)) >= 0;) {
        if (child == 0)
            return true;
        /* The owner may signal an errand, but must not hold the node by stopping it. */
        if (WIFSTOPPED(status) && self->phase != PHASE_RUNNING)
            kill(child, SIGCONT);
        else if (!WIFSTOPPED(status))
            note_end(self, child, status);
    }
    return false;
}

static void check_children(struct supervisor *self)
{
    bool any_left = reap(self);
    if (self->phase != PHASE_RUNNING || !is_over(self))
        return;
    if (!any_left) {
        struct ending *ending = &self->finish.ending;
        self->family.members.count = 0;
        watch_memory(self, NULL);
        ending->starved =
            ending->exit_status > 0 && containment_was_starved(self->job->containment);
        sample(self);
        usage_set_running(&self->usage, false, monotonic_ms());
        if (tasks_drain(self->tasks, self->finish.ending.last_words,
                        !self->dismissed && !*self->finish.ending.failure_cause))
            begin_finishing(self);
    } else if (self->finish.ending.exit_status > EXIT_STATUS_SIGNALLED) {
        /* A script may still be handling the signal that its login shell has died of. */
        terminate(self, kill_delay(self));
    } else if (!self->terminating) {
        kill_after(self, LEFTOVER_KILL_DELAY);
    }
}

static void on_child(UNUSED struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    check_children(watcher->data);
}

static void on_drained(void *context)
{
    check_children(context);
}

/* Orders */

static void obey_kill(struct supervisor *self, const wire_value *order)
{
    bool force = get_bool(order, "force");
    self->dismissed = true;
    if (self->phase <= PHASE_RUNNING) {
        self->finish.ending.requeued = get_bool(order, "requeue");
        terminate(self, force ? 0 : kill_delay(self));
    } else if (self->phase == PHASE_FINISHING && (force || !self->terminating)) {
        /* A delivery that hangs must not hold the node for ever. */
        kill_after(self, DEFAULT_KILL_DELAY);
    }
}

/* A login shell would die of a signal that is meant for its script's trap, and end the job. */
static void obey_signal(struct supervisor *self, int number)
{
    bool for_all = !self->job->script || number == SIGTERM || number == SIGKILL ||
                   number == SIGSTOP || number == SIGCONT;
    if (self->phase != PHASE_RUNNING || (self->suspended && number == SIGCONT))
        return;
    if (for_all || family_signal(&self->family, number, self->top) == 0)
        family_signal(&self->family, number, 0);
}

/* Takes the message. It is recorded for the sake of its paths, should this shepherd die. */
static void obey_update(struct supervisor *self, struct message *update)
{
    AUTO_WRITER struct writer out = {0};
    put_frame_copy(&out, update);
    record_append(SHEPHERD_RECORD_FD, writer_bytes(&out));
    message_free(self->update);
    self->update = update;
    self->job->current = update->body;
    follow_update(self);
}

/* The caller of a suspended job finds its stream closed, and tries again. */
static void obey_stream(struct supervisor *self, const wire_value *header)
{
    int stream = agent_link_take_stream(self->link);
    bool ending = self->phase != PHASE_RUNNING || self->terminating || is_over(self);
    if (stream >= 0 && self->suspended && !ending && text_equal(get_str(header, "service"), "task"))
        close(stream);
    else if (stream >= 0)
        tasks_connect(self->tasks, stream, header, ending ? "the job is ending" : NULL);
}

static void on_order(void *context, struct message *order)
{
    struct supervisor *self = context;
    if (text_equal(order->op, "run.update")) {
        obey_update(self, order);
        return;
    }
    if (text_equal(order->op, "run.kill"))
        obey_kill(self, order->body);
    else if (text_equal(order->op, "run.stream"))
        obey_stream(self, get(order->body, "header"));
    else if (text_equal(order->op, "run.signal"))
        obey_signal(self, (int)get_int(order->body, "signal", 0));
    else if (text_equal(order->op, "run.message") && self->phase == PHASE_RUNNING)
        live_output_message(self->loop, self->job, order->body);
    else if (text_equal(order->op, "run.peek"))
        live_output_peek(self->loop, self->phase == PHASE_RUNNING ? self->job : NULL, order->body,
                         self->link);
    message_free(order);
}

/* INT to the shepherd is a run.kill that needs no agent. */
static void on_interrupt(UNUSED struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    struct supervisor *self = watcher->data;
    if (!self->terminating)
        obey_kill(self, NULL);
}

/* TERM comes from a host that is shutting down, which loses the run as a power cut would. */
static void on_shutdown(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct supervisor *self = watcher->data;
    if (self->phase == PHASE_RUNNING && !self->terminating && !is_over(self))
        self->finish.ending.lost = true;
    on_interrupt(loop, watcher, events);
}

/* The server is about to start the job elsewhere, so there is no time for a graceful end. */
static void on_lease_expired(void *context)
{
    struct supervisor *self = context;
    if (self->phase > PHASE_RUNNING)
        return;
    log_line("ending job %s: the node's lease has run out", self->job->id);
    if (self->phase == PHASE_RUNNING && !self->terminating && !is_over(self)) {
        self->finish.ending.lost = true;
        buf_add_text(&self->finish.note, "its node's lease ran out");
    }
    self->dismissed = true;
    terminate(self, 0);
}

/* The start */

static void report_start(struct supervisor *self)
{
    AUTO_WRITER struct writer out = {0};
    run_frame_begin(&out, "run.started", self->job->key);
    put_int(&out, "session", self->top);
    put_int(&out, "born", since_boot_ms());
    put_str(&out, "jobdir", self->job->jobdir);
    job_hooks_put_reports(&self->hooks, &out);
    frame_end(&out);
    agent_link_report_start(self->link, &out);
}

static void on_launched(void *context, const struct message *reply)
{
    struct supervisor *self = context;
    struct error err;
    self->phase = PHASE_RUNNING;
    if (!reply && containment_was_starved(self->job->containment)) {
        error_set(&err, E_SYSTEM, "", "it ran out of memory before it started");
        fail_run(self, "owner", &err);
    } else if (!reply || (self->terminating && !text_equal(reply->op, "executing"))) {
        error_set(&err, E_SYSTEM, "", "it was ended before it started");
        fail_run(self, self->terminating ? "killed" : "node", &err);
    } else if (get_error(reply->body, &err)) {
        const char *cause = get_str(reply->body, "cause");
        fail_run(self, cause ? cause : "owner", &err);
    } else {
        report_start(self);
        usage_set_running(&self->usage, !self->job->sister, monotonic_ms());
        ev_now_update(self->loop);
        ev_timer_again(self->loop, &self->tick);
        if (self->memory_alarm.fd >= 0)
            ev_io_start(self->loop, &self->memory_alarm);
        follow_update(self);
    }
    check_children(self);
}

static void launch(struct supervisor *self)
{
    struct error err;
    if (spool_create(self->job, &err)) {
        if (self->hooks.ends_unlaunched) {
            begin_finishing(self);
            return;
        }
        struct errand errand = {launch_job, on_launched, self->job, self, self->job->containment};
        self->top = self->job->interactive ? tasks_start_on_terminal(self->tasks, errand)
                                           : errand_start(self->loop, &self->job->owner, errand);
        self->top_reaped = self->top < 0;
        if (self->top > 0)
            return;
        error_set_errno(&err, "cannot start a process");
    }
    fail_run(self, "node", &err);
    report_outcome(self);
}

static void on_begun(void *context)
{
    struct supervisor *self = context;
    if (self->terminating)
        fail_run(self, "killed", &(struct error){E_SYSTEM, "it was ended before it started"});
    if (*self->finish.ending.failure_cause)
        report_outcome(self);
    else
        launch(self);
}

void supervisor_launch(struct supervisor *self)
{
    self->top_reaped = true; /* while hooks run, there is none to signal */
    self->lease = (struct lease_watch){.expired = on_lease_expired, .context = self};
    lease_watch_start(self->loop, &self->lease);
    job_hooks_fire(&self->hooks, MOMENT_BEGIN, on_begun, self);
}

void supervisor_finish_lost(struct supervisor *self, const wire_value *started)
{
    self->top = (pid_t)get_int(started, "session", 0);
    self->top_reaped = self->terminating = self->finish.ending.lost = true;
    self->finish.ending.exit_status = EXIT_STATUS_LOST;
    begin_finishing(self);
}

struct supervisor *supervisor_create(struct ev_loop *loop, struct job *job, struct agent_link *link)
{
    struct supervisor *self = NEW(struct supervisor);
    *self = (struct supervisor){
        .loop = loop, .job = job, .link = link, .family = family_of_self(), .finish.job = job};
    self->hooks = (struct job_hooks){
        .loop = loop, .job = job, .link = link, .finish = &self->finish, .usage = &self->usage};
    self->tasks = tasks_create(loop, &self->hooks, on_drained, self);
    ev_signal_init(&self->child, on_child, SIGCHLD);
    ev_signal_init(&self->interrupt, on_interrupt, SIGINT);
    ev_signal_init(&self->shutdown, on_shutdown, SIGTERM);
    /* The job's processes get the same TERM, and their death must not pass for its own end. */
    ev_set_priority(&self->shutdown, EV_MAXPRI);
    ev_timer_init(&self->tick, on_tick, 0, 1);
    ev_init(&self->walltime, on_walltime);
    ev_init(&self->killer, on_killer);
    ev_io_init(&self->memory_alarm, on_memory_alarm, containment_alarm(job->containment), EV_READ);
    self->memory_alarm.data = self;
    self->child.data = self->interrupt.data = self->shutdown.data = self;
    self->tick.data = self->walltime.data = self->killer.data = self;
    ev_signal_start(loop, &self->child);
    ev_signal_start(loop, &self->interrupt);
    ev_signal_start(loop, &self->shutdown);
    agent_link_on_order(link, on_order, self);
    return self;
}

void supervisor_destroy(struct supervisor *self)
{
    if (!self)
        return;
    ev_signal_stop(self->loop, &self->child);
    ev_signal_stop(self->loop, &self->interrupt);
    ev_signal_stop(self->loop, &self->shutdown);
    job_hooks_free(&self->hooks);
    tasks_destroy(self->tasks);
    message_free(self->update);
    family_free(&self->family);
    buf_free(&self->finish.note);
    free(self);
}
