#include "mom/shepherd/run_orders.h"

#include "common/base/io.h"
#include "common/base/log.h"
#include "mom/shepherd/enforce.h"
#include "mom/shepherd/leftovers.h"
#include "mom/shepherd/live_output.h"

/* False if it must stay stopped for now. */
static bool take_back_resources(struct run_state *self)
{
    process_tree_refresh(&self->tree);
    if (containment_resume(self->job->containment, &self->tree.members))
        return true;
    ev_timer_again(self->loop, &self->resumer);
    return false;
}

void run_orders_follow_update(struct run_state *self)
{
    ev_timer_stop(self->loop, &self->resumer);
    if (self->phase != PHASE_RUNNING || self->terminating ||
        (self->job->order->sister && !self->update))
        return;
    const struct update_order *wanted = &self->job->current;
    bool suspended = wanted->suspended || (self->suspended && !take_back_resources(self));
    if (suspended != self->suspended)
        enforce_suspension(self, suspended);
    if (wanted->suspended)
        containment_suspend(self->job->containment, wanted->frees_gpus);
    tasks_pause(self->tasks, suspended);
    meter_set_running(&self->meter, !suspended, monotonic_ms());
    if (self->update)
        run_state_record(self, STAGE_RUNNING);
    if (wanted->suspended)
        run_state_report_usage(self);
    enforce_walltime(self);
}

static void on_resumer(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    run_orders_follow_update(timer->data);
}

static void obey_kill(struct run_state *self, struct kill_order order)
{
    if (order.unless_over && self->stage >= STAGE_ENDED)
        return;
    self->dismissed = true;
    if (self->phase <= PHASE_RUNNING) {
        self->finish.ending.requeued = order.requeue;
        run_state_terminate(
            self, order.force ? 0 : given_or(order.kill_delay, self->job->order->kill_delay));
    } else if (self->phase == PHASE_FINISHING && (order.force || !self->terminating)) {
        /* A delivery that hangs must not hold the node for ever. */
        run_state_kill_after(self, DELIVERY_KILL_DELAY);
    }
}

/* A login shell would die of a signal that is meant for its script's trap, and end the job. */
static void obey_signal(struct run_state *self, int number)
{
    bool for_all = !self->job->script || number == SIGTERM || number == SIGKILL ||
                   number == SIGSTOP || number == SIGCONT;
    if (self->phase != PHASE_RUNNING || (self->suspended && number == SIGCONT))
        return;
    self->signalled = true;
    if (for_all || process_tree_signal(&self->tree, number, self->top) == 0)
        process_tree_signal(&self->tree, number, 0);
    if (number == SIGKILL)
        cgroup_kill(&self->job->containment->cgroup);
}

/* Takes the message. It is recorded for the sake of its paths, should this shepherd die. */
static void obey_update(struct run_state *self, struct message *update)
{
    AUTO_WRITER struct writer out = {0};
    put_frame_copy(&out, update);
    agent_link_record(self->link, &out);
    message_free(self->update);
    self->update = update;
    self->job->current = READ(update_order, update->body);
    run_orders_follow_update(self);
}

/* The caller of a suspended job finds its stream closed, and tries again. One that only
 * resumes starts nothing. */
static void obey_stream(struct run_state *self, const wire_value *header)
{
    int stream = agent_link_take_stream(self->link);
    bool ending = self->phase != PHASE_RUNNING || self->terminating ||
                  self->leftovers.state != LEFTOVERS_UNHEEDED;
    if (stream >= 0 && self->suspended && !ending && !READ(attach_spec, header).resumes &&
        text_equal(READ(service_header, header).service, "task"))
        close(stream);
    else if (stream >= 0)
        tasks_connect(self->tasks, stream, header, ending ? "the job is ending" : NULL);
}

static void on_order(void *context, struct message *order)
{
    struct run_state *self = context;
    if (IS_MESSAGE(order, update_order)) {
        obey_update(self, order);
        return;
    }
    if (IS_MESSAGE(order, kill_order))
        obey_kill(self, READ(kill_order, order->body));
    else if (IS_MESSAGE(order, clear_order))
        leftovers_obey_clear(self, READ(clear_order, order->body).leftovers);
    else if (IS_MESSAGE(order, stream_order))
        obey_stream(self, READ(stream_order, order->body).header);
    else if (IS_MESSAGE(order, signal_order))
        obey_signal(self, (int)READ(signal_order, order->body).signal);
    else if (IS_MESSAGE(order, message_order) && self->phase == PHASE_RUNNING)
        live_output_message(self->loop, self->job, order->body);
    else if (IS_MESSAGE(order, peek_order))
        live_output_peek(self->loop, self->phase == PHASE_RUNNING ? self->job : NULL, order->body,
                         self->link);
    message_free(order);
}

/* INT to the shepherd is a run.kill that needs no agent. */
static void on_interrupt(UNUSED struct ev_loop *loop, ev_signal *watcher, UNUSED int events)
{
    struct run_state *self = watcher->data;
    if (!self->terminating)
        obey_kill(self, (struct kill_order){0});
}

/* TERM comes from a host that is shutting down, which loses the run as a power cut would. One that
 * has ended goes on with its delivery, and the rest of that is left for after the boot. */
static void on_shutdown(struct ev_loop *loop, ev_signal *watcher, int events)
{
    struct run_state *self = watcher->data;
    if (self->stage >= STAGE_ENDED)
        return;
    if (self->phase == PHASE_RUNNING && !self->terminating)
        self->finish.ending.lost = true;
    on_interrupt(loop, watcher, events);
}

/* The server is about to start the job elsewhere, so there is no time for a graceful end. */
static void on_lease_expired(void *context)
{
    struct run_state *self = context;
    if (self->phase > PHASE_RUNNING)
        return;
    log_line("ending job %s: the node's lease has run out", self->job->order->id);
    if (self->phase == PHASE_RUNNING && !self->terminating && !run_state_is_over(self)) {
        self->finish.ending.lost = true;
        buf_add_text(&self->finish.note, "its node's lease ran out");
    }
    self->dismissed = true;
    run_state_terminate(self, 0);
}

void run_orders_await(struct run_state *self)
{
    self->lease = (struct lease_watch){.expired = on_lease_expired, .context = self};
    ev_signal_init(&self->interrupt, on_interrupt, SIGINT);
    ev_signal_init(&self->shutdown, on_shutdown, SIGTERM);
    /* The job's processes get the same TERM, and their death must not pass for its own end. */
    ev_set_priority(&self->shutdown, EV_MAXPRI);
    ev_timer_init(&self->resumer, on_resumer, 0, 1);
    self->interrupt.data = self->shutdown.data = self->resumer.data = self;
    ev_signal_start(self->loop, &self->interrupt);
    ev_signal_start(self->loop, &self->shutdown);
    agent_link_on_order(self->link, on_order, self);
}
