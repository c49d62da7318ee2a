/* qsub: a new job, or new members for one that has not started. */
#include <inttypes.h>

#include "common/pbs/exec_room.h"
#include "server/admit/alternatives.h"
#include "server/admit/amount_ranges.h"
#include "server/admit/fallback_rules.h"
#include "server/admit/job_input.h"
#include "server/admit/member_traits.h"
#include "server/admit/payment.h"
#include "server/admit/walltime.h"
#include "server/admit/walltime_formula.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/api/why.h"
#include "server/hooks/arrival.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/paths.h"
#include "server/model/holds.h"
#include "server/model/job_index.h"
#include "server/report/audit.h"
#include "server/request/access.h"
#include "server/request/history.h"
#include "server/sched/never_runs.h"
#include "server/store/contents.h"
#include "server/store/journal.h"

enum {
    MAX_SCRIPT = 16 << 20,
    MAX_COMMAND = 4 << 20, /* with qsub's words as they were typed */
    /* While the database is slow or away, scripts pile up in memory. */
    MAX_UNSAVED_CONTENTS = 256 << 20,
};

struct submission {
    struct request *request;
    struct submit_request asked;
    props input;
    struct job *fresh;        /* what the request describes */
    struct job *job;          /* that, or the one that it joins */
    struct message *expanded; /* see server/admit/amount_ranges.h */
    draft_list drafts;
    struct depend_plan plan;
    struct writer command;
    struct content_ref script;
};

static bool check_executable(struct bytes variables, const strings *arguments, struct error *err)
{
    size_t taken = 0;
    if (variables.size && variables.data[variables.size - 1] != '\0')
        return fail_with(err, E_PROTOCOL, ": the variables are cut short");
    vec_each(argument, arguments)
        if (!exec_room_take_argument(&taken, *argument, err))
            return false;
    return exec_room_take_variables(&taken, variables.data, variables.size, err);
}

static bool check_program(struct submission *submission, struct error *err)
{
    const struct submit_request *asked = &submission->asked;
    struct bytes script = asked->script, variables = asked->variables;
    AUTO_STRINGS strings arguments = as_strings(asked->arguments);
    struct writer *command = &submission->command;
    put_map(command, NULL);
    put_bool(command, "has_script", script.data != NULL);
    put_strings(command, "arguments", &arguments);
    put_str(command, "submit_arguments", asked->submit_arguments);
    put_end(command);
    if (!script.data && arguments.count == 0 && !get(asked->attributes, "interactive"))
        return fail_with(err, E_INVALID_REQUEST, ": a job needs a script or a command");
    if (script.size > MAX_SCRIPT || command->buf.size > MAX_COMMAND)
        return fail_with(err, E_BAD_VALUE,
                         ": a script may have %d MiB, and qsub's command line %d MiB",
                         MAX_SCRIPT >> 20, MAX_COMMAND >> 20);
    if (!check_executable(variables, &arguments, err))
        return false;
    if (submission->request->server->journal->content_bytes > MAX_UNSAVED_CONTENTS)
        return fail_with(err, E_NO_RESOURCES, ": the database is not keeping up; try again");
    return true;
}

/* Again after hooks, which may have changed the input. */
static bool describe_job(struct submission *submission, struct error *err)
{
    struct job *job = job_create(submission->request->user);
    if (submission->job == submission->fresh)
        submission->job = job;
    job_free(submission->request->server, submission->fresh);
    submission->fresh = job;
    job_input_apply(job, &submission->input);
    const char *indices = job_attribute(job, JOB_ARRAY_SUBMITTED);
    if (!indices)
        return true;
    job->array = NEW(struct array);
    if (!rangeset_parse(indices, &job->array->submitted))
        return fail_with(err, E_BAD_VALUE, " -J: '%.80s' is not a range such as 1-9:2", indices);
    job->array->remaining = rangeset_copy(&job->array->submitted);
    return true;
}

static bool differs(const struct submission *submission, enum job_attribute attribute)
{
    const char *given = job_input_get(&submission->input, attribute);
    return given && !text_equal(given, job_attribute(submission->job, attribute));
}

static bool check_joinable(const struct submission *submission, struct error *err)
{
    const struct job *job = submission->job;
    if (!identity_owns(submission->request->user, job))
        return fail_with(err, E_UNAUTHORIZED, "(only its owner may join a job)");
    if (job->finished)
        return fail_code(err, E_FINISHED);
    if ((job_has_started(job) && !job_criteria(job).finish_one) || job->ending != ENDING_NATURAL)
        return fail_with(err, E_BAD_STATE, " (it has started)");
    if (submission->fresh->array || job_input_get(&submission->input, JOB_DEPEND))
        return fail_with(err, E_INVALID_REQUEST, " (%s belongs to the set, not to a member)",
                         submission->fresh->array ? "-J" : "-W depend");
    if (differs(submission, JOB_ACCOUNT) || differs(submission, JOB_PROJECT))
        return fail_with(err, E_INVALID_REQUEST, " (the set has another %s)",
                         differs(submission, JOB_ACCOUNT) ? "account" : "project");
    return true;
}

static bool find_set(struct submission *submission, struct error *err)
{
    const char *text = submission->asked.join;
    AUTO_TARGET struct target target = {0};
    if (!text)
        return true;
    bool found = target_find(submission->request, text, &target, err);
    if (found && target.id.form == JOBID_SUBJOBS)
        found = fail_with(err, E_INVALID_REQUEST, " (a subjob cannot be joined)");
    submission->job = target.job;
    if (found && check_joinable(submission, err))
        return true;
    error_append(err, " %s", target.label);
    return false;
}

static bool read_members(struct submission *submission, struct error *err)
{
    const struct job *job = submission->job;
    const resource_table *resources = &submission->request->server->config.resources;
    if (!amount_ranges_expand(resources, &submission->asked.members, &submission->expanded, err))
        return false;
    wire_list members = as_list(submission->asked.members);
    if (members.size == 0)
        return fail_with(err, E_PROTOCOL, ": a job needs a member");
    if (!job_has_room(job, job_members_in_play(job), members.size, err) ||
        !alternatives_check(resources, members, err))
        return false;
    wire_each(member, members) {
        vec_push(&submission->drafts, (struct draft){0});
        struct draft *draft = &submission->drafts.items[submission->drafts.count - 1];
        if (draft_read(submission->request, &READ(asked_member, member), draft, err))
            continue;
        if (members.size > 1)
            error_name_member(err, job->members.count + submission->drafts.count);
        return false;
    }
    return drafts_check_traits(job, &submission->drafts, submission->asked.variables.size, err);
}

/* A member that joins with no walltime and no formula of its own takes the set's formula. */
static bool work_out_walltimes(struct submission *submission, struct error *err)
{
    const char *formula = job_input_get(&submission->input, JOB_WALLTIME_FORMULA);
    if (formula && !*formula)
        return fail_with(err, E_BAD_VALUE, " walltime_formula: it is empty");
    vec_each(draft, &submission->drafts) {
        if (!formula)
            draft->own_walltime = walltime_is_given(&draft->asked);
        else if (!draft->own_walltime && props_get(&draft->asked, "walltime"))
            request_warn(submission->request, "walltime_formula takes the place of walltime");
    }
    if (!formula)
        formula = job_attribute(submission->job, JOB_WALLTIME_FORMULA);
    return drafts_work_out_walltimes(submission->request, formula, &submission->drafts, err);
}

static struct arrival arrival_of(struct submission *submission)
{
    return (struct arrival){.set = submission->job == submission->fresh ? NULL : submission->job,
                            .variables = submission->asked.variables,
                            .input = &submission->input,
                            .drafts = &submission->drafts};
}

static bool consult_hooks(struct submission *submission, struct error *err)
{
    struct request *request = submission->request;
    if (!(request->server->config.hook_events & HOOK_QUEUEJOB))
        return true;
    struct arrival arrival = arrival_of(submission);
    return !request->waiting && hooks_queuejob(request, &arrival, err) &&
           describe_job(submission, err);
}

static bool names_same_queue(const struct draft *draft, const struct draft *admitted)
{
    return draft->queue ? text_equal(draft->queue, admitted->first_queue) : !admitted->queue;
}

static bool admit_members(struct submission *submission, struct error *err)
{
    struct request *request = submission->request;
    const struct job *job = submission->job;
    draft_list *drafts = &submission->drafts;
    bool eligible = !submission->fresh->holds && !job_input_get(&submission->input, JOB_DEPEND) &&
                    job_due_state(job, server_now(request->server)) == JOB_QUEUED;
    for (size_t i = 0, dropped = 0; i < drafts->count;) {
        struct draft *draft = &drafts->items[i];
        unsigned flags = (eligible ? 0 : ADMIT_UNROUTED) |
                         (i > 0 && names_same_queue(draft, draft - 1) ? ADMIT_STAYING : 0);
        if (draft_admit(request->server, job, draft, flags, err) &&
            walltime_suits_signal(request->server, job_attribute(job, JOB_SIGNAL), draft->shape,
                                  err) &&
            drafts_fit(job, drafts, err)) {
            i++;
        } else if (drafts_drop(request, drafts, i, err)) {
            dropped++;
        } else {
            if (drafts->count + dropped > 1)
                error_name_member(err, job->members.count + dropped + i + 1);
            return false;
        }
    }
    return true;
}

static bool plan_dependencies(struct submission *submission, struct error *err)
{
    const char *text = job_input_get(&submission->input, JOB_DEPEND);
    return !text ||
           depend_plan_make(submission->request, submission->job, text, &submission->plan, err);
}

static void enrol_members(struct submission *submission)
{
    struct server *server = submission->request->server;
    struct program *program = program_hold(NEW(struct program));
    program->script = submission->script;
    content_store_as(server, &program->script, submission->asked.script);
    program->variables = content_store(server, submission->asked.variables);
    program->command = content_store(server, writer_bytes(&submission->command));
    job_expect_members(submission->job, submission->drafts.count);
    vec_each(draft, &submission->drafts)
        draft_enrol(server, submission->job, draft, program);
    program_release(program);
}

static void create(struct submission *submission)
{
    struct server *server = submission->request->server;
    struct job *job = submission->job;
    submission->fresh = NULL;
    job->id = job->rank = server->journal->counters.next_job++;
    job->created = job->queued = server_now(server);
    job_note_home(job, submission->asked.variables);
    job_warn_of_paths(submission->request, job);
    enrol_members(submission);
    job_remember(server, job);
    const struct dependency *hopeless = depend_plan_apply(server, job, &submission->plan);
    if (job_due_state(job, server_now(server)) == JOB_QUEUED)
        job->eligible_ms = server->now_ms;
    emit(server, EVENT_JOB_QUEUED, .job = job);
    emit(server, EVENT_MEMBERS_ADDED, .job = job, .number = 0);
    job_refresh(server, job);
    emit(server, EVENT_JOB_SUBMITTED, .job = job);
    if (hopeless)
        depend_abort(server, job, hopeless);
    depend_plan_abort_subjobs(server, job, &submission->plan);
}

static void warn_of_left_out(const struct submission *submission)
{
    AUTO_BUF struct buf names = {0};
    for (enum job_attribute attribute = 0; attribute < JOB_ATTRIBUTE_COUNT; attribute++) {
        if (attribute == JOB_HOLD_TYPES || attribute == JOB_SUBMIT_DIRECTORY ||
            attribute == JOB_WALLTIME_FORMULA || attribute == JOB_WORKING_DIRECTORY ||
            !differs(submission, attribute))
            continue;
        buf_separate(&names, ", ");
        buf_add_text(&names, job_attributes[attribute].name);
    }
    if (names.size)
        request_warn(submission->request, "left out, since the set keeps its own: %s",
                     buf_text(&names));
}

static void join(struct submission *submission)
{
    struct server *server = submission->request->server;
    struct job *job = submission->job;
    size_t before = job->members.count;
    warn_of_left_out(submission);
    vec_each(draft, &submission->drafts)
        draft->directory = job_input_get(&submission->input, JOB_WORKING_DIRECTORY);
    enrol_members(submission);
    emit(server, EVENT_MEMBERS_ADDED, .job = job, .number = (int64_t)before);
    job_hold(job, submission->fresh->holds, NULL);
    job_revise(server, job);
    emit(server, EVENT_JOB_SUBMITTED, .job = job);
}

static bool read_submission(struct submission *submission, struct error *err)
{
    return check_program(submission, err) &&
           job_input_read(submission->request, submission->asked.attributes, NULL,
                          &submission->input, err) &&
           describe_job(submission, err) && find_set(submission, err) &&
           read_members(submission, err) && work_out_walltimes(submission, err);
}

static bool admit_submission(struct submission *submission, struct error *err)
{
    return admit_members(submission, err) &&
           drafts_check_fallbacks(submission->job, &submission->drafts, NULL, false, err) &&
           payment_admit(submission->request, submission->job, &submission->drafts, NULL, false,
                         err) &&
           plan_dependencies(submission, err);
}

static void submission_free(struct submission *submission)
{
    job_free(submission->request->server, submission->fresh);
    props_free(&submission->input);
    drafts_free(submission->request->server, &submission->drafts);
    depend_plan_free(&submission->plan);
    message_free(submission->expanded);
    writer_free(&submission->command);
}

bool handle_submit(struct request *request, struct error *err)
{
    struct submission submission = {.request = request,
                                    .asked = READ(submit_request, request->body)};
    bool accepted = may_submit(request->server, request->user, err) &&
                    read_submission(&submission, err) && consult_hooks(&submission, err) &&
                    admit_submission(&submission, err);
    if (accepted && !request->waiting)
        warn_if_never(request, submission.job, &submission.drafts, NULL, false);
    if (accepted && !request->waiting && !submission.asked.dry_run) {
        submission.script = content_ref_of(submission.asked.script);
        history_store_ahead(request, &submission.script, submission.asked.script);
    }
    if (accepted && !request->waiting && submission.asked.dry_run) {
        const struct job *set = submission.job == submission.fresh ? NULL : submission.job;
        accepted =
            why_dry_run(request, submission.fresh, set, &submission.drafts, &submission.plan, err);
    } else if (accepted && !request->waiting) {
        if (submission.job == submission.fresh)
            create(&submission);
        else
            join(&submission);
        AUTO_FREE char *id = job_id(request->server, submission.job, INDEX_NONE);
        PUT_FIELDS(&request->reply, submit_reply, {id});
    }
    submission_free(&submission);
    return accepted;
}

/* The verdict is the user's own, so nothing may ever come of it but the reply. */
bool handle_hook_try(struct request *request, struct error *err)
{
    struct trial_request trial = READ(trial_request, request->body);
    struct submission submission = {.request = request, .asked = trial.job};
    bool accepted = read_submission(&submission, err);
    struct arrival arrival = arrival_of(&submission);
    if (accepted && !trial.verdict) {
        arrival_describe(request, &arrival);
    } else if (accepted) {
        accepted = arrival_revise(request, &arrival, trial.verdict, err) &&
                   describe_job(&submission, err) && admit_submission(&submission, err);
        if (accepted)
            arrival_put_admitted(request, &submission.drafts);
    }
    submission_free(&submission);
    return accepted;
}

bool handle_next_id(struct request *request, struct error *err)
{
    const int64_t highest = INT64_MAX / 2;
    int64_t *next = &request->server->journal->counters.next_job;
    int64_t wanted = READ(next_id_request, request->body).next_id;
    if (wanted < 1 || wanted > highest)
        return fail_with(err, E_BAD_VALUE, ": the next id must be from 1 to %" PRId64, highest);
    if (wanted > *next) {
        audit(request->server, "the next job id from %" PRId64 " to %" PRId64, *next, wanted);
        *next = wanted;
    }
    journal_touch(request->server);
    PUT_FIELDS(&request->reply, next_id_reply, {*next});
    return true;
}
