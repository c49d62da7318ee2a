#include "mom/shepherd/warning.h"

#include <signal.h>
#include <sys/param.h>

enum {
    LOGIN_POLL_MS = 1000
};

/* Signals the process if it has a handler, and otherwise the outermost of its descendants that
 * have. So a shell above them lives, and what they have started is theirs to tell. False if none
 * has. */
static bool signal_outermost(const process_list *all, const struct process *process, int number)
{
    bool any = false;
    if (!process->is_helper && !process->dead && process->caught & UINT64_C(1) << (number - 1))
        return kill(process->pid, number) == 0;
    vec_each(child, all)
        if (child->parent == process->pid)
            any = signal_outermost(all, child, number) || any;
    return any;
}

static void send_warning(struct run_state *self, int number)
{
    self->warned = self->signalled = true;
    process_tree_refresh(&self->tree);
    vec_each(member, &self->tree.members)
        if (member->pid == self->top && signal_outermost(&self->tree.members, member, number))
            return;
    process_tree_signal(&self->tree, number, self->job->script ? self->top : 0);
}

int64_t warning_follow(struct run_state *self, int64_t left_ms)
{
    const struct start_order *order = self->job->order;
    int64_t until_ms = left_ms - order->warning_lead * 1000;
    if (order->warning_signal <= 0 || order->warning_signal >= SIGRTMIN)
        return left_ms;
    if (until_ms > 0) {
        self->warned = false;
        return until_ms;
    }
    if (!self->warned && run_state_is_logging_in(self))
        return MIN(left_ms, LOGIN_POLL_MS);
    if (!self->warned)
        send_warning(self, (int)order->warning_signal);
    return left_ms;
}
