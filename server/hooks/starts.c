#include "server/hooks/starts.h"

#include "server/admit/job_input.h"
#include "server/admit/payment.h"
#include "server/admit/walltime.h"
#include "server/agents/orders.h"
#include "server/hooks/catalog.h"
#include "server/hooks/pool.h"
#include "server/hooks/state.h"
#include "server/hooks/verdict.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_lifecycle.h"
#include "server/model/job_index.h"
#include "server/report/view.h"
#include "server/store/contents.h"
#include "server/store/journal.h"

/* What the hooks changed. */
struct changes {
    props input, resources;
    struct draft draft;
};

static void end_backoff(struct server *server, struct job *job)
{
    bool rested = retries_forget(job);
    vec_each(member, &job->members) {
        rested = rested || member->backoff_until_ms > server->now_ms;
        member->backoff_until_ms = member->turned_away = 0;
    }
    if (rested)
        job_revise(server, job);
}

void members_end_backoff(struct server *server)
{
    backoff_forget_hooks(server);
    job_walk_begin(server, &server->backoff->forgetting, end_backoff);
}

static struct run *find_waiting(struct server *server, const struct task *task)
{
    struct run *run = run_find(server, task->run);
    bool waits = run && run->hook_ask == task->ask && run->action == ACTION_NONE &&
                 (!run->hosts || run->hosts->outcome == OUTCOME_NONE);
    return waits ? run : NULL;
}

static bool is_awaited(struct server *server, const struct task *task)
{
    if (find_waiting(server, task))
        return true;
    vec_each(call, &server->requests->calls)
        if (call->number == task->ask)
            return true;
    return false;
}

static bool read_changes(struct server *server, const struct member *member,
                         struct member_changes verdict, struct changes *changes, struct error *err)
{
    struct bytes variables;
    changes->draft =
        (struct draft){.queue = member->shape->queue, .asked = props_copy(&member->shape->asked)};
    if (!take_resources(server, verdict, &changes->resources, err) ||
        !draft_revise(&changes->draft, &changes->resources, verdict,
                      member->program->variables.size, err))
        return false;
    if (props_get(&changes->resources, "nfilter") ||
        strcasestr(get_text(verdict.resources, "select"), "nfilter"))
        return fail_plain(err, E_HOOK, "a runjob hook cannot change a request that has filters");
    return !changes->draft.variables ||
           content_get(server, &member->program->variables, &variables) ||
           fail_with(err, E_NO_RESOURCES, " (its variables are being fetched)");
}

/* Takes the hold on `shape`, which may be NULL. */
static void change_member(struct server *server, struct member *member, struct shape *shape,
                          const struct draft *draft)
{
    member_take_variables(server, member, draft);
    if (shape) {
        shape_release(server, member->shape);
        member->shape = shape;
    }
}

static struct shape *reshaped(struct server *server, const struct shape *shape,
                              const struct changes *changes)
{
    AUTO_PROPS props resources = props_copy(&shape->resources);
    props_apply(&resources, &changes->resources);
    return shape_make(server, shape->queue, &changes->draft.asked, &resources, shape->select);
}

static bool keeps_soft_walltime_sound(const struct shape *shape, const struct changes *changes)
{
    AUTO_PROPS props resources = props_copy(&shape->resources);
    struct error err;
    props_apply(&resources, &changes->resources);
    return walltime_settle_soft(&changes->draft.asked, &resources, &err);
}

/* Stored before the order leaves, so that an order that may have left is never withdrawn. */
static void let_pass(struct server *server, struct run *run)
{
    run->hook_ask = 0;
    run->vetted = true;
    job_set_attribute(run->job, JOB_COMMENT, NULL);
    journal_run(server, run);
}

/* A job that is preempting counts as waiting, but limits have counted its run already. */
static bool suits_booked_run(const props *input)
{
    vec_each(prop, input) {
        const struct attribute *attribute = attribute_find(KIND_JOB, prop->name);
        if (attribute && !(attribute->flags & ATTR_WHILE_RUNNING))
            return false;
    }
    return true;
}

/* False if the changes are such that the job has to be placed again, or held. */
static bool start_as_changed(struct server *server, struct run *run, const wire_value *verdict,
                             struct changes *changes)
{
    struct job *job = run->job;
    struct member *member = job_member(job, run->member);
    struct error err;
    if (first_placement_resource(server, &changes->resources) ||
        (changes->resources.count && !keeps_soft_walltime_sound(run->shape, changes)) ||
        !take_attributes(server, &job->owner, job, verdict, &changes->input, &err) ||
        job_input_get(&changes->input, JOB_HOLD_TYPES) ||
        !payment_covers_change(server, run, &changes->input, &changes->resources) ||
        (job_preempting_runs(job) && !suits_booked_run(&changes->input)))
        return false;
    if (changes->input.count || changes->resources.count || changes->draft.variables) {
        struct shape *shape = reshaped(server, run->shape, changes);
        job_input_apply(job, &changes->input);
        run_reshape(server, run, shape);
        shape_release(server, shape);
        change_member(server, member, job->array ? NULL : reshaped(server, member->shape, changes),
                      &changes->draft);
        job_refresh(server, job);
    }
    let_pass(server, run);
    order_start(server, run);
    return true;
}

static bool change_waiting(struct server *server, struct job *job, struct member *member,
                           const wire_value *verdict, struct changes *changes, struct error *err)
{
    struct draft *draft = &changes->draft;
    if (!take_attributes(server, &job->owner, job, verdict, &changes->input, err) ||
        (changes->resources.count &&
         !draft_admit(server, job, draft, ADMIT_STAYING | ADMIT_BY_MANAGER, err)))
        return false;
    if (!suits_booked_run(&changes->input))
        preemptors_withdraw(server, job);
    job_input_apply(job, &changes->input);
    change_member(server, member, draft->shape, draft);
    return true;
}

/* `refusal` is NULL for a change. After a first one the job waits for reasons of its own, which a
 * stored comment would hide. */
static void turn_away(struct server *server, struct job *job, struct member *member,
                      const char *refusal)
{
    int times =
        member_turn_away(server, job, member, refusal ? refusal : "a hook has changed the job");
    if (!refusal && times == 1)
        job_set_attribute(job, JOB_COMMENT, NULL);
}

static void follow_verdict(struct server *server, struct run *run, const wire_value *verdict)
{
    struct job *job = run->job;
    struct member *member = job_member(job, run->member);
    struct changes changes = {0};
    struct error refusal, err;
    bool rejected = get_error(verdict, &refusal);
    bool valid = read_changes(server, member, READ(member_changes, verdict), &changes, &err);
    if (rejected || !valid || !start_as_changed(server, run, verdict, &changes)) {
        run_withdraw(server, run);
        /* A job that only qrun could have started goes on waiting as it did. */
        if (job->state != JOB_HELD && job->state != JOB_WAITING)
            turn_away(server, job, member, rejected ? refusal.text : NULL);
        if (!valid || !change_waiting(server, job, member, verdict, &changes, &err))
            job_note_hook_refusal(job, err.text);
        job_revise(server, job);
    }
    props_free(&changes.input);
    props_free(&changes.resources);
    props_free(&changes.draft.asked);
}

static void on_verdict(struct server *server, const struct task *task, struct message *answer)
{
    struct run *run = find_waiting(server, task);
    /* An array's revision also moves whenever one of its other subjobs is turned away. */
    bool stale =
        run && run->job->revision != task->revision && (!run->job->array || job_holds(run->job));
    if (stale)
        run_withdraw(server, run);
    else if (run)
        follow_verdict(server, run, answer->body);
    call_answered(server, &server->hooks->any_worker, answer);
}

void start_await_verdict(struct request *request, const struct run *run)
{
    struct requests *requests = request->server->requests;
    if (!run || !run->hook_ask)
        return;
    call_expect(request, hook_event_name(HOOK_RUNJOB), &request->server->hooks->any_worker);
    requests->calls.items[requests->calls.count - 1].number = run->hook_ask;
}

enum call_state start_verdict(struct request *request, struct error *err)
{
    const wire_value *answer = NULL;
    struct error refusal;
    enum call_state state = call_look_up(request, hook_event_name(HOOK_RUNJOB), &answer, &refusal);
    if (state == CALL_FAILED)
        error_set(err, refusal.code, "", "Failed to run: %s (%d)", refusal.text, refusal.code);
    return state;
}

void hooks_vet_start(struct server *server, struct run *run)
{
    if (!run->vetted && !(server->config.hook_events & HOOK_RUNJOB))
        let_pass(server, run);
    if (run->vetted || run->hook_ask)
        return;
    struct task *task =
        task_create(server, (struct event_message){.event = hook_event_name(HOOK_RUNJOB),
                                                   .requestor = "Scheduler"});
    task->run = run_key_of(run);
    task->revision = run->job->revision;
    task->is_wanted = is_awaited;
    task->done = on_verdict;
    run->hook_ask = task->ask;
    put_hook_job(server, ROLE_MANAGER, run->job, run, job_is_set(run->job), &task->frame);
    task_submit(server, task, TASK_START, run->job->owner.uid);
}
