#include "tests/simulation/requests.h"

#include <inttypes.h>

#include "tests/simulation/fallbacks.h"
#include "tests/simulation/graphs.h"
#include "tests/simulation/head.h"
#include "tests/simulation/promises.h"
#include "tests/simulation/reservations.h"
#include "tests/simulation/site.h"

enum {
    /* After so many, the server may put a hold of its own on a job. */
    MANY_RUNS = 20,
    MANY_REFUSALS = 5,
};

PRINTF_LIKE(3, 4) static void put_text(struct writer *out, const char *key, const char *format, ...)
{
    AUTO_BUF struct buf text = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    put_str(out, key, buf_text(&text));
}

static char *id_of(const struct job *job, int64_t index)
{
    return jobid_format(job->id, index < 0 && job->subjobs ? INDEX_ARRAY : index, "head");
}

static void put_ids(struct command *command, struct writer *out)
{
    AUTO_FREE char *id = id_of(command->job, command->index);
    put_list(out, KEY(named_jobs, ids));
    put_str(out, NULL, id);
    put_end(out);
}

static bool succeeded(const wire_value *reply)
{
    struct error err;
    return !get_error(reply, &err) && as_list(READ(control_reply, reply).failures).size == 0;
}

static const char *refusal_in(const wire_value *reply)
{
    static struct error err;
    return get_error(reply, &err) ? err.text : "";
}

static void write_setup(UNUSED struct command *command, struct writer *out)
{
    site_put_next_step(out);
}

static void write_limit(UNUSED struct command *command, struct writer *out)
{
    site_put_idle_change(out);
}

static void qmgr_replied(UNUSED struct command *command, const wire_value *reply)
{
    require(succeeded(reply), "qmgr fails: %s", refusal_in(reply));
}

static void write_import(UNUSED struct command *command, struct writer *out)
{
    PUT_FIELDS(out, import_request,
               {{HOOK_NAME, "application/x-python"}, .content = {"pass", strlen("pass")}});
}

static void import_replied(UNUSED struct command *command, const wire_value *reply)
{
    if (succeeded(reply))
        site_note_script();
}

/* Reserving */

static void write_reserve(struct command *command, struct writer *out)
{
    reservations_put_request(out, head_clock_ms() / 1000, command->request == &pbs_rsub);
}

static void reserve_replied(UNUSED struct command *command, const wire_value *reply)
{
    if (succeeded(reply))
        reservations_note(READ(submit_reply, reply).id);
}

static void write_unreserve(UNUSED struct command *command, struct writer *out)
{
    PUT_FIELDS(out, unreserve_request, {reservations_pick()});
}

/* Submitting */

/* A job that waits for another must not take the room that the other needs to be routed. */
static const char *queue_for(struct job *job)
{
    const char *reservation = one_in(3) ? reservations_pick() : NULL;
    job->reserved = job->reserved || reservation;
    if (reservation)
        return reservation;
    if (site_has(FEATURE_PREEMPTION) && !job->dependent && one_in(2))
        return one_in(2) ? EXPRESS_QUEUE : SCAVENGER_QUEUE;
    return site_has(FEATURE_ROUTING) && (job->dependent || !one_in(4)) ? ROUTING_QUEUE : NULL;
}

static void put_members(struct writer *out, struct job *job, int64_t count)
{
    static const char *const selects[] = {
        "1:ncpus=1", "1:ncpus=1", "1:ncpus=2",         "1:ncpus=4",         "2:ncpus=1",
        "2:ncpus=3", "3:ncpus=2", "1:ncpus=1:mem=3gb", "1:ncpus=2:mem=1gb", "2:ncpus=1:mem=2gb"};
    static const char *const places[] = {"free", "free", "free", "scatter", "scatter", "excl"};
    put_list(out, KEY(submit_request, members));
    for (int64_t i = 0; i < count; i++) {
        const char *after = count > 1 && one_in(3) ? "2" : NULL;
        BEGIN_PART(out, NULL, asked_member, {.queue = queue_for(job), .after = after});
        put_map(out, KEY(asked_member, resources));
        put_str(out, "select", any_of(selects));
        put_str(out, "place", any_of(places));
        if (!one_in(4) || site_has(FEATURE_BUDGETS))
            put_text(out, "walltime", "%" PRId64, 5 + roll(100));
        put_end(out);
        put_end(out);
    }
    put_end(out);
}

static void write_submit(struct command *command, struct writer *out)
{
    struct job *job = command->job = job_add();
    job->members = one_in(2) ? 2 + roll(2) : 1;
    job->subjobs = one_in(4) ? 2 + roll(MAX_SUBJOBS - 1) : 0;
    job->rerunnable = job->subjobs || !one_in(4);
    fallbacks_draw(job);
    job->finish_one = job->members > 1 && one_in(6);
    job->first_success = job->subjobs && !job->finish_one && one_in(4);
    job->endless = one_in(6);
    job->held = one_in(10);
    job->bad = one_in(12);
    PUT_FIELDS(out, submit_request, {.script = {job->name, strlen(job->name)}});
    put_map(out, KEY(submit_request, attributes));
    put_str(out, "Job_Name", job->name);
    put_str(out, "project", any_project());
    put_str(out, "Working_Directory", job->bad ? MISSING_FOLDER : NULL);
    put_str(out, "Rerunable", job->rerunnable ? NULL : "False");
    put_str(out, "run_criteria",
            job->finish_one      ? "finish_one"
            : job->first_success ? "first_success"
                                 : NULL);
    put_str(out, "max_run_subjobs", job->subjobs && one_in(3) ? "2" : NULL);
    put_str(out, "Hold_Types", job->held ? "u" : NULL);
    if (job->subjobs)
        put_text(out, "array_indices_submitted", "1-%" PRId64, job->subjobs);
    if (one_in(10))
        put_text(out, "Execution_Time", "%" PRId64, head_clock_ms() / 1000 + roll(5));
    AUTO_FREE char *needs =
        one_in(site_has(FEATURE_GRAPHS) ? 2 : 6) ? graphs_draw_needs(job) : NULL;
    put_str(out, "depend", needs);
    fallbacks_put_attributes(out, job);
    put_end(out);
    if (job->recovers)
        fallbacks_put_members(out, job, queue_for(job));
    else
        put_members(out, job, job->members);
}

static bool may_be_refused(const wire_value *reply)
{
    struct error err;
    if (site_has(FEATURE_BUDGETS) && strstr(refusal_in(reply), "budget"))
        return true;
    return get_error(reply, &err) &&
           (err.code == E_HOOK ? site_has(FEATURE_HOOKS)
                               : site_has(FEATURE_ROUTING) && (err.code == E_JOB_COUNT_LIMIT ||
                                                               err.code == E_RESOURCE_LIMIT));
}

static void submit_replied(struct command *command, const wire_value *reply)
{
    struct job *job = command->job;
    AUTO_FREE char *id = id_of(job, INDEX_NONE);
    job->acknowledged = succeeded(reply);
    if (job->acknowledged)
        require(text_equal(READ(submit_reply, reply).id, id),
                "qsub prints %s, which is not in the database", READ(submit_reply, reply).id);
    else
        require((job->dependent || job->reserved || may_be_refused(reply)) && !job->id,
                "qsub fails: %s", refusal_in(reply));
}

static void write_join(struct command *command, struct writer *out)
{
    command->job->reshaped = true;
    AUTO_FREE char *id = id_of(command->job, INDEX_NONE);
    PUT_FIELDS(out, submit_request,
               {.script = {command->job->name, strlen(command->job->name)}, .join = id});
    put_members(out, command->job, command->value = 1);
}

static void members_replied(struct command *command, const wire_value *reply)
{
    command->job->members += succeeded(reply) ? command->value : 0;
}

/* Changing */

static void write_members(struct command *command, struct writer *out)
{
    command->job->reshaped = true;
    put_ids(command, out);
    put_members(out, command->job, command->value = 2);
}

static void write_alter(struct command *command, struct writer *out)
{
    command->job->reshaped = true;
    put_ids(command, out);
    put_map(out, KEY(alter_request, attributes));
    put_text(out, "Priority", "%" PRId64, command->value = roll(1000));
    put_str(out, "project", one_in(4) ? any_project() : NULL);
    put_end(out);
    put_map(out, KEY(alter_request, resources));
    put_str(out, "walltime", one_in(2) ? "60" : NULL);
    if (one_in(2))
        put_text(out, "select", "1:ncpus=1:vnode=%s", node_name((int)roll(NODE_COUNT)));
    put_end(out);
}

static void alter_replied(struct command *command, const wire_value *reply)
{
    if (!succeeded(reply))
        return;
    command->job->priority = command->value;
    command->job->alterations++;
}

static void draw_subjob(struct command *command)
{
    if (command->job->subjobs && one_in(2))
        command->index = 1 + roll(command->job->subjobs);
}

static void write_hold(struct command *command, struct writer *out)
{
    draw_subjob(command);
    put_ids(command, out);
}

static void hold_replied(struct command *command, const wire_value *reply)
{
    bool *held =
        command->index < 0 ? &command->job->held : &unit_of(command->job, command->index)->held;
    *held = *held || succeeded(reply);
}

/* Releasing the system's hold also drops dependencies, so it is the last resort. */
static void write_release(struct command *command, struct writer *out)
{
    struct job *job = command->job;
    bool worn_out = job->refusals_by_nodes >= MANY_REFUSALS;
    for (int64_t index = 0; index <= job->subjobs; index++)
        worn_out = worn_out || job->units[index].runs.count > MANY_RUNS;
    draw_subjob(command);
    job->held = job->held && command->index >= 0;
    for (int64_t index = 1; index <= job->subjobs; index++)
        job->units[index].held &= command->index >= 0 && command->index != index;
    job->released = job->released || worn_out;
    put_ids(command, out);
    PUT_FIELDS(out, hold_request, {.holds = worn_out ? "us" : "u"});
}

static void write_rerun(struct command *command, struct writer *out)
{
    command->job->reruns_under_way++;
    put_ids(command, out);
    PUT_FIELDS(out, rerun_request, {.force = one_in(4)});
}

static void rerun_replied(struct command *command, UNUSED const wire_value *reply)
{
    command->job->reruns_under_way--;
    command->job->last_rerun_step = world.step;
}

static void write_suspend(struct command *command, struct writer *out)
{
    command->job->paused = true;
    put_ids(command, out);
    PUT_FIELDS(out, signal_request, {.signal = one_in(4) ? "admin-suspend" : "suspend"});
}

static void write_resume(struct command *command, struct writer *out)
{
    put_ids(command, out);
    PUT_FIELDS(out, signal_request, {.signal = one_in(3) ? "admin-resume" : "resume"});
}

static void write_run(struct command *command, struct writer *out)
{
    note_qrun(command->job->id);
    if (command->job->subjobs)
        command->index = 1 + roll(command->job->subjobs);
    put_ids(command, out);
    PUT_FIELDS(out, force_run_request,
               {.nodes = one_in(2) ? node_name((int)roll(NODE_COUNT)) : NULL});
}

/* Deleting */

static void write_delete(struct command *command, struct writer *out)
{
    bool force = mishap(6);
    unit_of(command->job, command->index)->doomed = true;
    command->job->forced = command->job->forced || force;
    put_ids(command, out);
    PUT_FIELDS(out, delete_request, {.force = force});
}

/* `value` is how many subjobs it names after the one at `index`. */
static void write_delete_subjob(struct command *command, struct writer *out)
{
    struct job *job = command->job;
    if (job->subjobs)
        command->index = 1 + roll(job->subjobs);
    if (command->index < 0 || command->index == job->subjobs || one_in(2)) {
        write_delete(command, out);
        return;
    }
    command->value = job->subjobs - command->index;
    for (int64_t index = command->index; index <= job->subjobs; index++)
        job->units[index].doomed = true;
    put_list(out, KEY(named_jobs, ids));
    put_text(out, NULL, "%" PRId64 "[%" PRId64 "-%" PRId64 "]", job->id, command->index,
             job->subjobs);
    put_end(out);
}

static void delete_replied(struct command *command, const wire_value *reply)
{
    for (int64_t more = 0; more <= command->value && succeeded(reply); more++)
        unit_of(command->job, command->index + more)->deleted = true;
}

/* It may be the last member, and take the job with it. */
static void write_delete_member(struct command *command, struct writer *out)
{
    command->job->reshaped = true;
    command->job->units[0].doomed = true;
    put_ids(command, out);
    PUT_FIELDS(out, delete_request, {.member = GIVEN(1 + roll(command->job->members))});
}

/* Looking */

static void write_status(struct command *command, struct writer *out)
{
    put_ids(command, out);
    PUT_FIELDS(out, status_request, {.history = true});
}

static void status_replied(struct command *command, const wire_value *reply)
{
    wire_list items = as_list(READ(status_reply, reply).jobs);
    promises_job_shown(command->job, items.size ? items.ptr : NULL);
}

const struct request qmgr = {SCHEMA(config_change_request), write_setup, qmgr_replied, false},
                     qmgr_import = {SCHEMA(import_request), write_import, import_replied, false},
                     pbs_rsub = {SCHEMA(reserve_request), write_reserve, reserve_replied, false},
                     pbs_rsub_ordinary = {SCHEMA(reserve_request), write_reserve, reserve_replied,
                                          false},
                     pbs_rdel = {SCHEMA(unreserve_request), write_unreserve, NULL, false},
                     qmgr_limit = {SCHEMA(config_change_request), write_limit, qmgr_replied, false},
                     qsig_suspend = {SCHEMA(signal_request), write_suspend, NULL, false},
                     qsig_resume = {SCHEMA(signal_request), write_resume, NULL, false},
                     qrun = {SCHEMA(force_run_request), write_run, NULL, false},
                     qsub = {SCHEMA(submit_request), write_submit, submit_replied, false},
                     qsub_join = {SCHEMA(submit_request), write_join, members_replied, false},
                     qalter = {SCHEMA(alter_request), write_alter, alter_replied, true},
                     qalter_members = {SCHEMA(alter_request), write_members, members_replied,
                                       false},
                     qhold = {SCHEMA(hold_request), write_hold, hold_replied, true},
                     qrls = {SCHEMA(release_request), write_release, NULL, true},
                     qdel = {SCHEMA(delete_request), write_delete, delete_replied, false},
                     qdel_subjob = {SCHEMA(delete_request), write_delete_subjob, delete_replied,
                                    false},
                     qdel_member = {SCHEMA(delete_request), write_delete_member, NULL, false},
                     qrerun = {SCHEMA(rerun_request), write_rerun, rerun_replied, false},
                     qstat = {SCHEMA(status_request), write_status, status_replied, true};
