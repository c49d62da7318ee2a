#include "mom/shepherd/outcome.h"

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/job/spool.h"
#include "mom/owner/subprocess.h"
#include "mom/shepherd/enforce.h"
#include "mom/shepherd/leftovers.h"

enum {
    /* Login files that last longer may be doing the job's work, so that is no failed start. */
    LONGEST_LOGIN_MS = 60 * 1000,
};

/* It was neither lost, nor ended on request. */
static bool has_missed_script(const struct run_state *self)
{
    const struct ending *ending = &self->finish.ending;
    return !ending->lost && (ending->exceeded || !self->dismissed) && run_state_is_logging_in(self);
}

/* The node's login files or libraries may be broken, and nothing of the job has run. */
static void try_other_nodes(struct run_state *self)
{
    struct ending *ending = &self->finish.ending;
    if (!get_bool(self->job->order, "other_nodes") || self->finish.resumed || self->signalled ||
        *ending->failure_cause || ending->exceeded || self->meter.counted_ms > LONGEST_LOGIN_MS ||
        !has_missed_script(self))
        return;
    run_state_fail(self, "login",
                   &(struct error){E_SYSTEM, "the shell ended before it reached the script"});
}

static void put_results(struct writer *out, const struct run_state *self)
{
    const struct finish *finish = &self->finish;
    put_int(out, "exit_status", finish->ending.exit_status);
    if (!finish->ending.lost)
        put_usage(out, &self->meter, monotonic_ms());
    put_int(out, "session", self->top);
    put_str(out, "jobdir", self->job->jobdir);
    put_str(out, "home", self->job->owner.home);
    put_time(out, "ended", finish->ending.time ? finish->ending.time : wall_clock_ms() / 1000);
    put_str(out, "exceeded", finish->ending.exceeded);
    put_bool(out, "delivered", finish->delivered);
    put_str(out, "note", finish->note.size ? finish->note.data : NULL);
    put_bool(out, "lost", finish->ending.lost);
    put_bool(out, "login", has_missed_script(self));
    run_state_put_leftovers(self, out);
    for (enum stream_id id = 0; id < STREAM_COUNT; id++)
        put_span(out, stream_names[id].span_field, finish->spans[id]);
}

static void send_outcome(void *context)
{
    struct run_state *self = context;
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

void outcome_report(struct run_state *self)
{
    containment_release(self->job->containment);
    if (has_missed_script(self))
        add_note(&self->finish.note,
                 "its script was not run: its shell did not get past the login files");
    if (self->finish.ending.starved)
        add_note(&self->finish.note, "its node ran out of memory, and killed a process of it");
    if (self->finish.ending.leftovers) {
        buf_separate(&self->finish.note, "; ");
        leftovers_describe(self, &self->finish.note);
    }
    self->phase = PHASE_OVER;
    lease_watch_stop(self->loop, &self->lease);
    ev_timer_stop(self->loop, &self->killer);
    job_hooks_fire(&self->hooks, MOMENT_END, send_outcome, self);
}

static void start_subprocess(struct run_state *self, enum stage stage,
                             void (*work)(const void *task),
                             void (*done)(void *context, const struct message *reply))
{
    struct subprocess subprocess = {
        .work = work, .done = done, .task = &self->finish, .context = self};
    self->subprocess = subprocess_start(self->loop, &self->job->owner, subprocess);
    run_state_record(self, stage);
    if (self->subprocess < 0)
        done(self, NULL);
}

static void on_cleared(void *context, UNUSED const struct message *reply)
{
    outcome_report(context);
}

static void clear(struct run_state *self)
{
    run_state_record(self, STAGE_DELIVERED);
    if (finish_clear_at_once(&self->finish))
        outcome_report(self);
    else
        start_subprocess(self, STAGE_DELIVERED, finish_clear_as_owner, on_cleared);
}

static void on_finished(void *context, const struct message *reply)
{
    struct run_state *self = context;
    ev_timer_stop(self->loop, &self->killer);
    /* A copy that its killed subprocess has left behind. */
    if (!reply)
        process_tree_signal(&self->tree, SIGKILL, 0);
    finish_conclude(&self->finish, body_of(reply));
    if (self->finish.note.size)
        log_line("job %s: %s", self->job->id, self->finish.note.data);
    /* A removal may hang where a delivery did. */
    if (!reply)
        run_state_kill_after(self, DELIVERY_KILL_DELAY);
    clear(self);
}

static void deliver(void *context)
{
    struct run_state *self = context;
    ev_timer_stop(self->loop, &self->killer);
    if (finish_at_once(&self->finish))
        clear(self);
    else
        start_subprocess(self, STAGE_DELIVERING, finish_as_owner, on_finished);
}

void outcome_begin_finishing(struct run_state *self)
{
    self->phase = PHASE_FINISHING;
    try_other_nodes(self);
    enforce_stop(self);
    ev_timer_stop(self->loop, &self->killer);
    ev_timer_stop(self->loop, &self->leftovers.patience);
    if (self->stage == STAGE_RUNNING || self->finish.ending.leftovers)
        run_state_record(self, STAGE_ENDED);
    if (self->stage == STAGE_DELIVERED)
        clear(self);
    else if (self->stage == STAGE_DELIVERING)
        deliver(self);
    else
        job_hooks_fire(&self->hooks, MOMENT_EPILOGUE, deliver, self);
}
