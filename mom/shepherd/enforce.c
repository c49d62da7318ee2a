#include "mom/shepherd/enforce.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/base/io.h"
#include "mom/shepherd/warning.h"

/* Sampling takes this share of a cpu at most, after a burst that is paid for in advance. */
#define SAMPLING_SHARE 0.005
#define SAMPLING_ADVANCE_SECONDS 10.0
#define SHORTEST_PAUSE_SECONDS 0.1

enum {
    TICKS_PER_REPORT = 4, /* a tick is a second */
    IDLE_SAMPLES = 10,
    STOP_PATIENCE_MS = 2000,
    STOP_PAUSE_US = 1000,
};

/* Suspension, which the job's owner may try to undo with CONT */

/* One that waits inside the kernel stops before it runs again. */
static bool any_runs(const struct process_tree *tree)
{
    vec_each(member, &tree->members)
        if (member->state == 'R' || member->state == 'S')
            return true;
    return false;
}

/* Before the freezer, which would keep the processes from stopping, and ps from showing that. */
static void stop_all(struct run_state *self)
{
    int64_t deadline = monotonic_ms() + STOP_PATIENCE_MS;
    for (process_tree_stop(&self->tree); any_runs(&self->tree) && monotonic_ms() < deadline;
         process_tree_signal(&self->tree, SIGSTOP, 0))
        usleep(STOP_PAUSE_US);
}

void enforce_suspension(struct run_state *self, bool suspended)
{
    self->suspended = suspended;
    if (suspended)
        stop_all(self);
    self->frozen = cgroup_freeze(&self->job->containment->cgroup, suspended) && suspended;
    if (suspended)
        run_state_sample(self, false);
    else
        process_tree_continue(&self->tree);
}

/* For a suspended job without a freezer: stops it again if something has continued it, and then
 * counts the last `seconds` as walltime. True if so. */
static bool keep_stopped(struct run_state *self, double seconds)
{
    int64_t cpu_ms = self->meter.cpu_ms;
    if (self->frozen || run_state_is_over(self))
        return false;
    process_tree_refresh(&self->tree);
    run_state_sample(self, false);
    if (!any_runs(&self->tree) && self->meter.cpu_ms == cpu_ms)
        return false;
    process_tree_stop(&self->tree);
    self->meter.counted_ms += (int64_t)(seconds * 1000);
    return true;
}

/* Limits */

/* `limit` is in seconds. For memory it is in bytes, and `used_ms` is -1. */
static void note_excess(struct run_state *self, const char *resource, int64_t exit_status,
                        int64_t used_ms, int64_t limit)
{
    AUTO_FREE char *how =
        used_ms < 0 ? xasprintf("exceeded limit %" PRId64 "kb", limit / 1024)
                    : xasprintf("%" PRId64 " exceeded limit %" PRId64, used_ms / 1000, limit);
    struct ending *ending = &self->finish.ending;
    ending->exceeded = resource;
    ending->exit_status = exit_status;
    ending->final_message =
        finish_keep(&self->finish, xasprintf("=>> PBS: job killed: %s %s", resource, how));
}

static void end_for_excess(struct run_state *self)
{
    run_state_record(self, STAGE_ENDED);
    run_state_terminate(self, self->job->order->kill_delay);
}

bool enforce_note_overtime(struct run_state *self)
{
    int64_t limit = given_or(self->job->current.alterable.walltime, -1);
    int64_t used_ms = meter_walltime_ms(&self->meter, monotonic_ms());
    if (limit < 0 || used_ms / 1000 < limit)
        return false;
    note_excess(self, "walltime", EXIT_STATUS_WALLTIME, used_ms, limit);
    return true;
}

/* The kernel keeps RLIMIT_RSS, but does not enforce it. */
static void watch_each_process(struct run_state *self, int64_t pmem)
{
    vec_each(member, &self->tree.members) {
        if (member->resident_bytes > pmem && !self->terminating && !run_state_is_over(self)) {
            note_excess(self, "pmem", EXIT_STATUS_MEMORY, -1, pmem);
            end_for_excess(self);
            return;
        }
    }
}

void enforce_memory(struct run_state *self, struct process_tree *tree)
{
    int64_t limit = self->job->containment->memory_limit;
    if (!containment_overran(self->job->containment, tree) || self->finish.ending.exceeded)
        return;
    note_excess(self, "mem", EXIT_STATUS_MEMORY, -1, limit);
    self->meter.memory = MAX(self->meter.memory, limit);
    if (tree) {
        run_state_record(self, STAGE_ENDED);
        cgroup_kill(&self->job->containment->cgroup);
        run_state_terminate(self, 0);
    }
}

static void on_memory_alarm(UNUSED struct ev_loop *loop, ev_io *watcher, UNUSED int events)
{
    struct run_state *self = watcher->data;
    enforce_memory(self, &self->tree);
}

void enforce_walltime(struct run_state *self)
{
    int64_t limit = given_or(self->job->current.alterable.walltime, -1);
    int64_t used_ms = meter_walltime_ms(&self->meter, monotonic_ms());
    ev_timer_stop(self->loop, &self->walltime);
    if (limit < 0 || self->suspended || self->terminating || run_state_is_over(self) ||
        self->leftovers.state != LEFTOVERS_UNHEEDED)
        return;
    if (enforce_note_overtime(self)) {
        end_for_excess(self);
        return;
    }
    ev_timer_set(&self->walltime, (double)warning_follow(self, limit * 1000 - used_ms) / 1000, 0);
    ev_timer_start(self->loop, &self->walltime);
}

static void on_walltime(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    enforce_walltime(timer->data);
}

/* With a cgroup, the processes are needed only for vmem, which grows when mem does. */
static void sample_memory(struct run_state *self)
{
    int64_t before = self->meter.memory;
    self->idle_samples = containment_was_idle(self->job->containment) ? self->idle_samples + 1 : 0;
    if (self->idle_samples)
        return;
    if (cgroup_has(&self->job->containment->cgroup, CONTROL_MEMORY)) {
        run_state_sample(self, false);
        if (self->meter.memory <= before + before / 16)
            return;
    }
    process_tree_refresh(&self->tree);
    run_state_sample(self, false);
}

static void on_sampler(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct run_state *self = timer->data;
    double began = thread_cpu_seconds(), now = ev_now(loop);
    ipc_follow_host(self->job->containment->ipc);
    if (!self->suspended || self->terminating)
        sample_memory(self);
    else if (keep_stopped(self, timer->repeat) && enforce_note_overtime(self))
        end_for_excess(self);
    self->sampling_paid_until = MAX(self->sampling_paid_until, now - SAMPLING_ADVANCE_SECONDS) +
                                (thread_cpu_seconds() - began) / SAMPLING_SHARE;
    self->sampling_paid_until = MIN(self->sampling_paid_until, now + TICKS_PER_REPORT);
    timer->repeat = MAX(self->sampling_paid_until - now, SHORTEST_PAUSE_SECONDS);
    /* Waking is what an idle job costs, so then the tick takes the samples. */
    if (self->idle_samples >= IDLE_SAMPLES && meter_can_rely_on_peak(&self->meter))
        ev_timer_stop(loop, timer);
    else
        ev_timer_again(loop, timer);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    struct run_state *self = timer->data;
    int64_t limit = given_or(self->job->current.alterable.cput, -1);
    int64_t pmem = given_or(self->job->order->process_limits.pmem, -1);
    bool reporting = self->ticks++ % TICKS_PER_REPORT == 0;
    enforce_memory(self, &self->tree);
    if (!ev_is_active(&self->sampler))
        on_sampler(loop, &self->sampler, events);
    if (!reporting && limit < 0 && pmem < 0)
        return;
    process_tree_refresh(&self->tree);
    run_state_sample(self, false);
    if (limit >= 0 && self->meter.cpu_ms / 1000 >= limit && !self->terminating &&
        !run_state_is_over(self)) {
        note_excess(self, "cput", EXIT_STATUS_CPUT, self->meter.cpu_ms, limit);
        end_for_excess(self);
    }
    if (pmem >= 0)
        watch_each_process(self, pmem);
    if (reporting)
        run_state_report_usage(self);
}

void enforce_prepare(struct run_state *self)
{
    ev_timer_init(&self->tick, on_tick, 0, 1);
    ev_timer_init(&self->sampler, on_sampler, 0, SHORTEST_PAUSE_SECONDS);
    ev_init(&self->walltime, on_walltime);
    ev_io_init(&self->memory_alarm, on_memory_alarm, self->job->containment->alarm, EV_READ);
    /* After a delay, a job that has ended meanwhile must be reaped before its limits are looked at.
     */
    ev_set_priority(&self->tick, EV_MINPRI);
    ev_set_priority(&self->walltime, EV_MINPRI);
    self->tick.data = self->sampler.data = self->walltime.data = self->memory_alarm.data = self;
}

void enforce_start(struct run_state *self)
{
    ev_now_update(self->loop);
    ev_timer_again(self->loop, &self->tick);
    ev_timer_again(self->loop, &self->sampler);
    if (self->memory_alarm.fd >= 0)
        ev_io_start(self->loop, &self->memory_alarm);
}

void enforce_stop(struct run_state *self)
{
    ev_timer_stop(self->loop, &self->tick);
    ev_timer_stop(self->loop, &self->sampler);
    ev_timer_stop(self->loop, &self->walltime);
    ev_io_stop(self->loop, &self->memory_alarm);
}
