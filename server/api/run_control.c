/* qsig, qmsg and qrerun: what can be done to a job while it runs. */
#include <signal.h>

#include "common/pbs/signals.h"
#include "server/agents/orders.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/jobs/delete.h"
#include "server/jobs/resume.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/preemption.h"
#include "server/request/access.h"

enum {
    MAX_MESSAGE = 4096,
    /* Each signal or message is work for a shepherd, outside the job's limits. */
    MAX_SIGNALS_PER_SECOND = 20,
};

typedef bool (*run_action)(struct request *request, struct run *run, struct error *err);

static rangeset live_subjobs_named(const struct target *target)
{
    return job_live_subjobs(target->job,
                            target->id.form == JOBID_SUBJOBS ? &target->id.indices : NULL);
}

/* Acts on the runs that the target names. It fails only if none of them took the action. */
static bool act_on_runs(struct request *request, const struct target *target, run_action act,
                        struct error *err)
{
    bool any = false;
    error_set(err, E_BAD_STATE, error_phrase(E_BAD_STATE), " (it is not running)");
    if (!target->job->array)
        return run_is_under_way(target->job->runs) && act(request, target->job->runs, err);
    AUTO_RANGESET rangeset named = live_subjobs_named(target);
    for (int64_t index = -1; (index = rangeset_next(&named, index)) >= 0;) {
        struct run *run = job_run(target->job, index);
        any = (run_is_under_way(run) && act(request, run, err)) || any;
    }
    return any;
}

static bool within_rate_limit(const struct request *request, struct run *run)
{
    if (request->role >= ROLE_OPERATOR)
        return true;
    if (run->signalled_at != server_now(request->server))
        run->signals = 0;
    run->signalled_at = server_now(request->server);
    return ++run->signals <= MAX_SIGNALS_PER_SECOND;
}

/* For an order that is sent once or not at all, and so needs the agents now: the writer of the
 * first host's agent, or NULL. */
static struct writer *order_now(const struct request *request, struct run *run, struct error *err)
{
    struct server *server = request->server;
    struct host *host = run_first_host(server, run);
    const char *silent = host->agent ? run_silent_host(server, run) : host->name;
    if (silent)
        error_set(err, E_NO_AGENT, error_phrase(E_NO_AGENT), " (node %s is down)", silent);
    else if (run->state == RUN_ORDERED && !run->order_sent)
        error_set(err, E_BAD_STATE, error_phrase(E_BAD_STATE), " (it is just starting; try again)");
    else if (!within_rate_limit(request, run))
        error_set(err, E_NO_RESOURCES, error_phrase(E_NO_RESOURCES),
                  " (a job takes %d signals and messages a second)", MAX_SIGNALS_PER_SECOND);
    else
        return peer_writer(server, host->agent);
    return NULL;
}

static bool suspend(struct request *request, struct run *run, bool by_admin, struct error *err)
{
    if (run_waits_to_resume(run) && !by_admin)
        run_set_resumes(request->server, run, false);
    else if (run->state == RUN_RUNNING && !run_preemption(run)->under_way)
        run_suspend(request->server, run,
                    by_admin ? SUSPENDED_FOR_MAINTENANCE : SUSPENDED_BY_OPERATOR);
    else
        return fail_with(err, E_BAD_STATE, " (it is just starting, or is being stopped already)");
    return true;
}

static bool resume(struct request *request, struct run *run, bool by_admin, struct error *err)
{
    struct error cause;
    if (run->state != RUN_SUSPENDED)
        return fail_with(err, E_BAD_STATE, " (it is not suspended)");
    if (run->maintenance != by_admin)
        return fail_with(err, E_WRONG_RESUME, " (use %s)", by_admin ? "resume" : "admin-resume");
    if (!by_admin)
        run_set_resumes(request->server, run, true);
    if (run_resume_obstacle(request->server, run, &cause) == OBSTACLE_NONE)
        run_resume(request->server, run);
    else if (by_admin)
        return fail_with(err, E_NO_RESOURCES, " (%s)", cause.text);
    return true;
}

static bool signal_run(struct request *request, struct run *run, struct error *err)
{
    const char *name = READ(signal_request, request->body).signal;
    bool by_admin = text_starts_with(name, "admin-");
    const char *verb = name + (by_admin ? strlen("admin-") : 0);
    if (text_equal(verb, "suspend") || text_equal(verb, "resume")) {
        if (!require_role(request->role, ROLE_OPERATOR, "suspend or resume a job", err))
            return false;
        return (*verb == 's' ? suspend : resume)(request, run, by_admin, err);
    }
    int number = *name ? signal_number(name) : SIGTERM;
    if (number < 0)
        return fail_with(err, E_UNKNOWN_SIGNAL, " '%.80s' (kill -l lists the signals)", name);
    /* SIGCONT would let it run on cpus that it no longer holds. */
    if (run->state == RUN_SUSPENDED && number == SIGCONT)
        return fail_with(err, E_BAD_STATE, " (it is suspended, and an operator must resume it)");
    struct writer *out = order_now(request, run, err);
    if (out) {
        PUT_MESSAGE(out, signal_order, {run_key_of(run), number});
        order_signal_sisters(request->server, run, number);
    }
    return out != NULL;
}

static bool signal_target(struct request *request, const struct target *target, struct error *err)
{
    return act_on_runs(request, target, signal_run, err);
}

bool handle_signal(struct request *request, UNUSED struct error *err)
{
    targets_act(request, signal_target, TARGET_SUBJOBS | TARGET_STOPS);
    return true;
}

static bool message_run(struct request *request, struct run *run, struct error *err)
{
    struct message_request asked = READ(message_request, request->body);
    if (job_is_interactive(run->job))
        return fail_with(err, E_INVALID_REQUEST, ": an interactive job has no output files");
    struct writer *out = order_now(request, run, err);
    if (out)
        PUT_MESSAGE(out, message_order, {run_key_of(run), asked.message, asked.streams});
    return out != NULL;
}

static bool message_target(struct request *request, const struct target *target, struct error *err)
{
    return act_on_runs(request, target, message_run, err);
}

bool handle_message(struct request *request, struct error *err)
{
    struct message_request asked = READ(message_request, request->body);
    if (strlen(asked.message) > MAX_MESSAGE || strlen(asked.streams) > strlen("oe"))
        return fail_with(err, E_BAD_VALUE, ": a message may have %d characters", MAX_MESSAGE);
    targets_act(request, message_target, TARGET_SUBJOBS);
    return true;
}

static bool may_rerun(struct request *request, struct run *run, struct error *err)
{
    bool force = READ(rerun_request, request->body).force;
    if (run->action == ACTION_DELETE || subjob_awaits_deletion(run))
        return fail_with(err, E_BAD_STATE, " (it is being deleted)");
    if (job_is_interactive(run->job) ||
        (!force && !is_true(job_attribute(run->job, JOB_RERUNABLE))))
        return fail_with(err, E_NOT_RERUNNABLE, " (%s)",
                         job_is_interactive(run->job) ? "it is interactive" : "it has -r n");
    return true;
}

static bool rerun_target(struct request *request, const struct target *target, struct error *err)
{
    struct job *job = target->job;
    bool force = READ(rerun_request, request->body).force;
    if (!act_on_runs(request, target, may_rerun, err))
        return false;
    if (!job->array) {
        run_stop(request->server, job->runs, ACTION_RERUN, NULL, force);
        return true;
    }
    AUTO_RANGESET rangeset named = live_subjobs_named(target);
    subjobs_stop(request->server, job, &named, ACTION_RERUN, NULL, force);
    return true;
}

bool handle_rerun(struct request *request, UNUSED struct error *err)
{
    targets_act(request, rerun_target, TARGET_SUBJOBS | TARGET_STOPS);
    return true;
}
