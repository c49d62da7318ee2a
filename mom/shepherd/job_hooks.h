/* The execjob hooks of one run. What they decide goes into the job's launch and its ending. */
#pragma once

#include "mom/hook_call.h"
#include "mom/job/finish.h"
#include "mom/job/launch.h"
#include "mom/shepherd/agent_link.h"
#include "mom/shepherd/meter.h"

enum job_moment {
    MOMENT_BEGIN, /* execjob_begin, execjob_prologue and execjob_launch */
    MOMENT_EPILOGUE,
    MOMENT_END,
};

/* Set the first five, and zero the rest. */
struct job_hooks {
    struct ev_loop *loop;
    struct job *job;
    struct agent_link *link;
    struct finish *finish;
    const struct meter *meter;

    bool ends_unlaunched; /* a hook has ended the job before its program was executed */
    enum job_moment moment;
    void (*then)(void *context);
    void *context;
    VEC(struct message *) answers;
    size_t reported;
    const wire_value *inherited; /* the reports that a shepherd which died had not passed on */
    const char *remark;          /* for the job's comment */
};

/* Calls `then` when the hooks have run, or at once if there are none. After MOMENT_BEGIN, the
 * ending's failure and `ends_unlaunched` say whether the job may be launched. */
void job_hooks_fire(struct job_hooks *self, enum job_moment moment, void (*then)(void *context),
                    void *context);

/* execjob_launch for a task, as hook_call_start. NULL if there is no such hook, or if the node's
 * hooks are `unreadable`. */
struct hook_call *job_hooks_see_task(const struct job_hooks *self, const struct task_launch *launch,
                                     bool *unreadable,
                                     void (*done)(void *context, struct message *answer),
                                     void *context);

/* For its answer. Also passes on what the hooks ask of the server. */
bool job_hooks_let_task_start(const struct job_hooks *self, const wire_value *answer,
                              struct error *err);

/* Adds to an open frame what hooks have asked of the server since the run's last report. */
void job_hooks_put_reports(const struct job_hooks *self, struct writer *out);

/* The same for a report, which it ends. */
void job_hooks_end_report(struct job_hooks *self, struct writer *out);

void job_hooks_free(struct job_hooks *self);
