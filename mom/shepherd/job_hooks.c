#include "mom/shepherd/job_hooks.h"

#include <errno.h>
#include <fcntl.h>

#include "common/base/io.h"
#include "common/base/log.h"

#define LAUNCH "execjob_launch"
#define STOPPED "a hook on its node stopped it"

static const char *const event_names[] = {[MOMENT_BEGIN] = "execjob_begin",
                                          [MOMENT_EPILOGUE] = "execjob_epilogue",
                                          [MOMENT_END] = "execjob_end"};

static void end_with(struct job_hooks *self, int64_t exit_status, const char *why)
{
    struct ending *ending = &self->finish->ending;
    ending->exit_status = exit_status;
    if (!ending->final_message || ending->leftovers)
        ending->final_message = finish_keep(self->finish, xasprintf("=>> PBS: %.110s", why));
    self->remark = finish_keep(self->finish, xasprintf("%.500s", why));
}

/* `rejection` may be NULL. */
static void follow_begin(struct job_hooks *self, struct run_verdict verdict,
                         const struct error *rejection)
{
    const char *action = verdict.action;
    bool deleted = text_equal(action, "delete");
    bool not_launched = rejection && !action && text_equal(verdict.event, LAUNCH);
    const char *why = rejection ? rejection->text : STOPPED;
    if (not_launched && self->job->order->other_nodes) {
        finish_fail(self->finish, "launch", why);
    } else if ((deleted || not_launched) && !self->job->order->sister) {
        self->ends_unlaunched = true;
        end_with(self, deleted ? EXIT_STATUS_DELETED_BY_HOOK : EXIT_STATUS_LAUNCH_REFUSED, why);
    } else if (rejection || action) {
        finish_fail(self->finish, "hook", why);
    } else {
        self->job->hooked = verdict;
    }
}

static void go_on(struct job_hooks *self)
{
    if (self->moment == MOMENT_END && self->remark)
        add_note(&self->finish->note, "%s", self->remark);
    self->then(self->context);
}

/* Whether a hook gave no verdict. The answer for a worker that was lost has no report. */
static bool is_breakdown(const wire_value *answer)
{
    const wire_value *report = READ(hook_answer, answer).report;
    return !report || READ(hook_report, report).broken;
}

static void on_answer(void *context, struct message *answer)
{
    struct job_hooks *self = context;
    struct error err;
    bool rejected = get_error(answer->body, &err);
    struct run_verdict verdict = READ(run_verdict, answer->body);
    vec_push(&self->answers, answer);
    if (rejected)
        log_line("job %s: %s", self->job->order->id, err.text);
    if (self->moment == MOMENT_BEGIN)
        follow_begin(self, verdict, rejected ? &err : NULL);
    else if (self->moment == MOMENT_EPILOGUE && text_equal(verdict.action, "rerun"))
        self->finish->ending.requeued = true;
    else if (self->moment == MOMENT_EPILOGUE && rejected && !is_breakdown(answer->body))
        end_with(self, EXIT_STATUS_DELETED_BY_HOOK, err.text);
    go_on(self);
}

static bool is_awaited(const struct job_hooks *self, const struct message *hooks)
{
    if (self->moment == MOMENT_EPILOGUE && self->finish->ending.cause)
        return false;
    return hooks_await(hooks, event_names[self->moment]) ||
           (self->moment == MOMENT_BEGIN &&
            (hooks_await(hooks, "execjob_prologue") || hooks_await(hooks, LAUNCH)));
}

/* NULL if the node has none, or with `unreadable` if they cannot be told. */
static struct message *read_hooks(bool *unreadable)
{
    AUTO_CLOSE int fd = open(HOOKS_FILE, O_RDONLY | O_CLOEXEC);
    bool exists = fd >= 0 || errno != ENOENT;
    struct error err;
    struct message *hooks = fd >= 0 ? wire_receive(fd, &err) : NULL;
    *unreadable = exists && !hooks;
    return hooks;
}

static void put_order(const struct job_hooks *self, struct writer *task)
{
    struct start_order order = *self->job->order;
    order.script = (struct bytes){0};
    PUT_PART(task, KEY(launch_event, order), start_order, order);
}

static void put_task(const struct job_hooks *self, struct writer *task)
{
    put_order(self, task);
    if (self->moment == MOMENT_BEGIN) {
        launch_describe(self->job, task);
    } else if (!self->finish->ending.cause) {
        PUT_FIELDS(task, ending_event, {.exit_status = GIVEN(self->finish->ending.exit_status)});
        PUT_PART(task, KEY(ending_event, usage), usage, meter_read(self->meter, monotonic_ms()));
    }
}

void job_hooks_fire(struct job_hooks *self, enum job_moment moment, void (*then)(void *context),
                    void *context)
{
    AUTO_WRITER struct writer task = {0};
    bool unreadable = false;
    AUTO_MESSAGE struct message *hooks = read_hooks(&unreadable);
    self->moment = moment;
    self->then = then;
    self->context = context;
    if (unreadable && moment == MOMENT_BEGIN)
        finish_fail(self->finish, "node", "cannot read the node's hooks");
    if (!is_awaited(self, hooks)) {
        go_on(self);
        return;
    }
    hook_task_begin(&task, hooks,
                    (struct event_message){.event = event_names[moment], .node = self->job->node});
    put_task(self, &task);
    hook_call_start(self->loop, self->job->pbs_home, &task, on_answer, self);
}

struct hook_call *job_hooks_see_task(const struct job_hooks *self, const struct task_launch *launch,
                                     bool *unreadable,
                                     void (*done)(void *context, struct message *answer),
                                     void *context)
{
    AUTO_WRITER struct writer task = {0};
    AUTO_MESSAGE struct message *hooks = read_hooks(unreadable);
    if (!hooks_await(hooks, LAUNCH))
        return NULL;
    hook_task_begin(&task, hooks, (struct event_message){.event = LAUNCH, .node = self->job->node});
    put_order(self, &task);
    launch_describe_task(launch, &task);
    return hook_call_start(self->loop, self->job->pbs_home, &task, done, context);
}

bool job_hooks_let_task_start(const struct job_hooks *self, const wire_value *answer,
                              struct error *err)
{
    AUTO_WRITER struct writer out = {0};
    put_hook_report(&out, answer, false);
    agent_link_send(self->link, &out);
    if (!get_error(answer, err))
        return !READ(run_verdict, answer).action || fail_plain(err, E_HOOK, STOPPED);
    log_line("job %s: a task was refused: %s", self->job->order->id, err->text);
    return false;
}

void job_hooks_put_reports(const struct job_hooks *self, struct writer *out)
{
    if (self->answers.count == 0 && !self->inherited)
        return;
    put_list(out, KEY(hook_news, hook_reports));
    wire_each(report, as_list(self->inherited))
        put_value(out, NULL, report);
    for (size_t i = self->reported; i < self->answers.count; i++) {
        const wire_value *report = READ(hook_answer, self->answers.items[i]->body).report;
        if (report)
            put_value(out, NULL, report);
        else
            PUT_PART(out, NULL, hook_report, {.broken = ""});
    }
    put_end(out);
}

void job_hooks_end_report(struct job_hooks *self, struct writer *out)
{
    job_hooks_put_reports(self, out);
    frame_end(out);
    self->reported = self->answers.count;
}

void job_hooks_free(struct job_hooks *self)
{
    vec_each(answer, &self->answers)
        message_free(*answer);
    vec_free(&self->answers);
}
