#include "mom/shepherd/outcome.h"

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/pbs/retry_causes.h"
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
    if (!self->job->order->other_nodes || self->finish.resumed || self->signalled ||
        ending->cause || ending->exceeded || self->meter.counted_ms > LONGEST_LOGIN_MS ||
        !has_missed_script(self))
        return;
    run_state_fail(self, "login", "the shell ended before it reached the script");
}

static struct ended_report describe_end(const struct run_state *self)
{
    const struct finish *finish = &self->finish;
    return (struct ended_report){
        .key = self->job->order->key,
        .exit_status = finish->ending.exit_status,
        .ended = finish->ending.time ? finish->ending.time : wall_clock_ms() / 1000,
        .top = run_state_top(self),
        .usage = finish->ending.lost ? (struct usage){0} : meter_read(&self->meter, monotonic_ms()),
        .exceeded = finish->ending.exceeded,
        .delivered = finish->delivered,
        .output_span = finish->spans[STREAM_OUTPUT],
        .error_span = finish->spans[STREAM_ERROR],
        .note = finish->note.size ? finish->note.data : NULL,
        .login = has_missed_script(self),
        .undisturbed = !self->dismissed,
        .lost = finish->ending.lost,
        .clearing = run_state_clearing(self),
    };
}

static void send_outcome(void *context)
{
    struct run_state *self = context;
    const struct ending *ending = &self->finish.ending;
    AUTO_WRITER struct writer out = {0};
    if (ending->cause)
        BEGIN_MESSAGE(&out, failed_report,
                      {self->job->order->key, .cause = ending->cause, .text = ending->text});
    else
        BEGIN_MESSAGE(&out, ended_report, describe_end(self));
    job_hooks_end_report(&self->hooks, &out);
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
    if (self->finish.ending.leftovers)
        add_note(&self->finish.note, "%s", finish_keep(&self->finish, leftovers_describe(self)));
    self->phase = PHASE_OVER;
    ev_timer_stop(self->loop, &self->lease.timer);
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
    finish_conclude(&self->finish, reply);
    if (self->finish.note.size)
        log_line("job %s: %s", self->job->order->id, self->finish.note.data);
    /* A removal may hang where a delivery did. */
    if (!reply)
        run_state_kill_after(self, DELIVERY_KILL_DELAY);
    clear(self);
}

/* The server hears of the end only after the delivery, so it has said beforehand what will follow.
 */
static void foresee_retry(struct run_state *self)
{
    struct ending *ending = &self->finish.ending;
    enum retry_cause cause = retry_cause_of_end(ending->exit_status, ending->exceeded);
    ending->retried =
        !self->dismissed && !ending->cause &&
        retry_list_has(self->job->current.alterable.retry, cause, ending->exit_status);
}

static void deliver(void *context)
{
    struct run_state *self = context;
    if (self->stage < STAGE_DELIVERING)
        foresee_retry(self);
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
