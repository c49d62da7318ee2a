/* What the supervisor's files share. */
#pragma once

#include "mom/contain/containment.h"
#include "mom/lease.h"
#include "mom/shepherd/finish.h"
#include "mom/shepherd/job_hooks.h"
#include "mom/shepherd/supervisor.h"
#include "mom/shepherd/tasks.h"
#include "mom/shepherd/usage.h"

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

/* supervisor.c */

bool supervisor_is_over(const struct supervisor *self);
int64_t supervisor_kill_delay(const struct supervisor *self);

/* Never puts off a KILL that is due sooner. */
void supervisor_kill_after(struct supervisor *self, int64_t seconds);

/* TERM now, unless `delay` is 0, and KILL after it. */
void supervisor_terminate(struct supervisor *self, int64_t delay);

/* supervisor_limits.c */

void supervisor_prepare_limits(struct supervisor *self);
void supervisor_sample(struct supervisor *self);

/* `family` is NULL once it is empty. There is no memory for a graceful end. */
void supervisor_watch_memory(struct supervisor *self, struct family *family);

/* Ends the job if its time is up, or else sets the timer for when it will be. */
void supervisor_watch_walltime(struct supervisor *self);

/* supervisor_orders.c */

void supervisor_await_orders(struct supervisor *self);

/* Makes the running job what the latest update says. */
void supervisor_follow_update(struct supervisor *self);

/* supervisor_end.c */

void supervisor_begin_finishing(struct supervisor *self);
void supervisor_report_outcome(struct supervisor *self);
