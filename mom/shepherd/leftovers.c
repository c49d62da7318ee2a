#include "mom/shepherd/leftovers.h"

#include <inttypes.h>

/* The server or a node may be away. */
#define PATIENCE_SECONDS 5.0

enum {
    /* Lets what a job has left running end by itself, as the `tee` of `exec > >(tee log)` will. */
    LEFTOVER_KILL_DELAY = 1,
};

static void on_patience(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    run_state_check_soon(timer->data);
}

void leftovers_await(struct run_state *self)
{
    struct leftovers *leftovers = &self->leftovers;
    if (leftovers->state != LEFTOVERS_UNHEEDED || self->finish.ending.cause)
        return;
    leftovers->state = LEFTOVERS_AWAITED;
    tasks_end_attached(self->tasks);
    run_state_kill_after(self, LEFTOVER_KILL_DELAY);
    /* Only a run on several nodes has one. */
    if (!self->job->order->secret)
        return;
    run_state_record(self, STAGE_RUNNING);
    run_state_report_usage(self);
    ev_timer_init(&leftovers->patience, on_patience, PATIENCE_SECONDS, 0);
    leftovers->patience.data = self;
    if (!self->job->order->sister)
        ev_timer_start(self->loop, &leftovers->patience);
}

char *leftovers_describe(const struct run_state *self)
{
    int64_t count = self->finish.ending.leftovers;
    return xasprintf("killed %" PRId64 " %s still running when the job ended", count,
                     count == 1 ? "process that was" : "processes that were");
}

void leftovers_add(struct run_state *self, int64_t count)
{
    struct ending *ending = &self->finish.ending;
    if (count <= 0 || ending->exceeded)
        return;
    ending->leftovers += count;
    AUTO_FREE char *text = leftovers_describe(self);
    ending->final_message = finish_keep(
        &self->finish,
        xasprintf("=>> PBS: %s; end the script with `wait` to let background work finish", text));
}

void leftovers_count(struct run_state *self)
{
    if (self->leftovers.state != LEFTOVERS_AWAITED || self->terminating)
        return;
    self->leftovers.state = LEFTOVERS_COUNTED;
    leftovers_add(self, process_tree_count_workers(&self->tree));
    run_state_record(self, STAGE_RUNNING);
}

bool leftovers_settle(struct run_state *self)
{
    struct leftovers *leftovers = &self->leftovers;
    if (leftovers->state == LEFTOVERS_AWAITED || leftovers->state == LEFTOVERS_COUNTED) {
        leftovers->state = LEFTOVERS_GONE;
        ev_timer_stop(self->loop, &self->killer);
        if (self->job->order->sister)
            run_state_report_usage(self);
    }
    return self->terminating || !ev_is_active(&leftovers->patience);
}

void leftovers_obey_clear(struct run_state *self, int64_t count)
{
    if (self->phase != PHASE_RUNNING || self->terminating)
        return;
    if (self->job->order->sister) {
        leftovers_await(self);
    } else if (ev_is_active(&self->leftovers.patience)) {
        ev_timer_stop(self->loop, &self->leftovers.patience);
        leftovers_add(self, count);
    }
    run_state_check_soon(self);
}
