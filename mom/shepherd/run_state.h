/* The state of the run that a shepherd tends, and the basic steps on it: ending its processes,
 * measuring them, and writing its progress to the record. */
#pragma once

#include "mom/contain/containment.h"
#include "mom/job/finish.h"
#include "mom/lease.h"
#include "mom/shepherd/job_hooks.h"
#include "mom/shepherd/meter.h"
#include "mom/shepherd/tasks.h"

enum {
    DELIVERY_KILL_DELAY = 10
};

enum phase {
    PHASE_LAUNCHING, /* the top process is staging in, and has not executed the job */
    PHASE_RUNNING,   /* until no process is left */
    PHASE_FINISHING, /* a subprocess delivers the output */
    PHASE_OVER,
};

/* What goes on between the end of the top process and that of the rest, on all nodes. */
struct leftovers {
    enum {
        LEFTOVERS_UNHEEDED,
        LEFTOVERS_AWAITED,
        LEFTOVERS_COUNTED,
        LEFTOVERS_GONE
    } state;
    ev_timer patience; /* runs while the first node waits for the count of the others */
};

struct run_state {
    struct ev_loop *loop;
    struct job *job;
    struct agent_link *link;
    enum phase phase;
    enum stage stage; /* as recorded */
    pid_t top, subprocess;
    bool top_reaped, suspended, frozen, terminating;
    int64_t ticks, idle_samples; /* the second in a row */
    struct message *update;
    struct process_tree tree;
    struct meter meter;
    struct finish finish;
    struct tasks *tasks;
    bool dismissed; /* by an order to kill it */
    bool signalled; /* by qsig, or by the warning */
    bool warned;    /* of the end of its present walltime */
    struct leftovers leftovers;
    struct job_hooks hooks;
    struct lease_watch lease;
    ev_signal child, interrupt, shutdown;
    ev_timer tick, sampler, walltime, killer;
    ev_timer resumer;           /* runs while it waits to have its GPUs back */
    double sampling_paid_until; /* on the loop's clock */
    ev_io memory_alarm;
};

/* Whether its top process has ended, or for a sister, whether it has been told to end. */
bool run_state_is_over(const struct run_state *self);

/* Never puts off a KILL that is due sooner. */
void run_state_kill_after(struct run_state *self, int64_t seconds);

/* TERM now, unless `delay` is 0, and KILL after it. */
void run_state_terminate(struct run_state *self, int64_t delay);

/* Notes and logs that the job did not start. `cause` is as in run.failed. */
void run_state_fail(struct run_state *self, const char *cause, const char *text);

/* Has the children looked at as if one had ended. */
void run_state_check_soon(struct run_state *self);

/* For reports. */
struct top_process run_state_top(const struct run_state *self);
struct clearing run_state_clearing(const struct run_state *self);

/* Writes down all that a shepherd needs to go on from here. It never goes back to an earlier
 * stage. */
void run_state_record(struct run_state *self, enum stage stage);

/* Takes the process tree's members as they were last seen. `is_last` as for meter_judge_memory. */
void run_state_sample(struct run_state *self, bool is_last);
void run_state_report_usage(struct run_state *self);

/* Whether the job has a script that has not begun. */
bool run_state_is_logging_in(const struct run_state *self);
