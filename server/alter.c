/* qalter and qmove. Both work out the changed members first, and apply them only if all pass. */
#include "server/accounting.h"
#include "server/admission.h"
#include "server/depend_plan.h"
#include "server/handlers.h"
#include "server/hooks/consult.h"
#include "server/hooks/revision.h"
#include "server/job_input.h"
#include "server/lifecycle.h"
#include "server/orders.h"
#include "server/quota.h"
#include "server/resource_list.h"
#include "server/run.h"
#include "server/state.h"
#include "server/targets.h"
#include "server/walltime.h"

struct alteration {
    struct request *request;
    struct job *job;
    struct member *only; /* --member */
    props input;
    props resources;   /* canonical; "" unsets */
    bool replaces;     /* the drafts take the place of every member */
    draft_list drafts; /* otherwise there is one for each affected member, or none */
    struct depend_plan plan;
};

typedef bool (*alteration_step)(struct alteration *alteration, struct error *err);

static bool is_affected(const struct alteration *alteration, const struct member *member)
{
    return member->fate == MEMBER_IN_PLAY && (!alteration->only || member == alteration->only);
}

static struct member *first_affected(const struct alteration *alteration)
{
    vec_each(member, &alteration->job->members)
        if (is_affected(alteration, member))
            return member;
    return NULL;
}

static bool read_request(struct alteration *alteration, struct error *err)
{
    struct request *request = alteration->request;
    const wire_value *resources = get(request->body, "resources");
    size_t members = get_list(request->body, "members").size;
    if (!member_named(request, alteration->job, &alteration->only, err) ||
        !job_input_read(request, alteration->job, &alteration->input, err) ||
        !job_input_check_rights(request, alteration->job, &alteration->input, err) ||
        !asked_update(request->server, request->role, resources, &alteration->resources, err) ||
        !draft_vet(request, &alteration->resources, err))
        return false;
    wire_each(pair, as_map(resources)) {
        const char *name = resource_find(&request->server->config.resources, wire_key(pair))->name;
        if (!props_get(&alteration->resources, name))
            props_set(&alteration->resources, name, "");
    }
    alteration->replaces = members && !alteration->only;
    if (alteration->only && members > 1)
        return fail_with(err, E_INVALID_REQUEST, ": --member changes one member of");
    return true;
}

static bool members_differ_in(const struct alteration *alteration, const char *resource)
{
    const struct shape *first = first_affected(alteration)->shape;
    vec_each(member, &alteration->job->members)
        if (is_affected(alteration, member) &&
            (resource
                 ? props_get(&member->shape->asked, resource) != props_get(&first->asked, resource)
                 : member->shape->queue != first->queue))
            return true;
    return false;
}

static bool check_differences(struct alteration *alteration, struct error *err)
{
    const char *flattened = NULL;
    if (alteration->replaces) {
        vec_each(member, &alteration->job->members)
            if (is_affected(alteration, member) &&
                !program_same_script(member->program, first_affected(alteration)->program))
                return fail_with(err, E_INVALID_REQUEST,
                                 ": a new list would drop a joined script; use --member for");
        return true;
    }
    vec_each(prop, &alteration->resources)
        if (members_differ_in(alteration, prop->name))
            flattened = prop->name;
    if (get(alteration->request->body, "queue") && members_differ_in(alteration, NULL))
        flattened = "queue";
    return !flattened || fail_with(err, E_INVALID_REQUEST,
                                   ": the members differ in %s; use --member for", flattened);
}

static bool is_time_limit(const char *resource)
{
    return text_equal(resource, "walltime") || text_equal(resource, "cput");
}

static bool is_running(const struct job *job)
{
    return job->active_runs && !job->array;
}

static bool check_started(struct alteration *alteration, struct error *err)
{
    const struct request *request = alteration->request;
    const struct job *job = alteration->job;
    if (job->ending != ENDING_NATURAL || (get(request->body, "queue") && job->active_runs))
        return fail_code(err, E_BAD_STATE);
    if (get(request->body, "members") &&
        (job->active_runs || (alteration->replaces && job->winner)))
        return fail_with(err, E_RUNNING, " Resource_List.select");
    if (!is_running(job))
        return true;
    vec_each(prop, &alteration->resources) {
        if (!is_time_limit(prop->name))
            return fail_with(err, E_RUNNING, " Resource_List.%s", prop->name);
        const char *old = props_get(&job->runs->shape->resources, prop->name);
        bool extends = old && (!*prop->value || value_amount(TYPE_DURATION, prop->value) >
                                                    value_amount(TYPE_DURATION, old));
        if (extends && request->role < ROLE_OPERATOR)
            return fail_code(err, E_UNAUTHORIZED);
    }
    return true;
}

/* What the member asked for, or with `shared` what all of them did, under the changes. */
static struct draft *add_draft(struct alteration *alteration, const struct member *member,
                               bool shared)
{
    const struct shape *shape = member->shape;
    const char *queue = get_str(alteration->request->body, "queue");
    struct draft draft = {.queue = queue ? (*queue ? queue : NULL) : shape->queue,
                          .after = shared ? 0 : member->after};
    bool new_select = props_get(&alteration->resources, "select") != NULL;
    vec_each(prop, &shape->asked)
        if (!(shared && members_differ_in(alteration, prop->name)) &&
            !(new_select && describes_chunks(alteration->request->server, prop->name)))
            props_set(&draft.asked, prop->name, prop->value);
    /* As in PBS, a new select keeps the place that the job had. */
    if (new_select && !props_get(&shape->asked, "select") && !props_get(&draft.asked, "place"))
        props_set(&draft.asked, "place", props_get(&shape->resources, "place"));
    props_apply(&draft.asked, &alteration->resources);
    vec_push(&alteration->drafts, draft);
    return &alteration->drafts.items[alteration->drafts.count - 1];
}

/* A running job keeps all that it was placed by, whatever the defaults are by now. */
static bool admit_running(struct alteration *alteration, const struct member *member,
                          struct draft *draft, struct error *err)
{
    struct server *server = alteration->request->server;
    const struct run *run = alteration->job->runs;
    AUTO_PROPS props resources =
        props_copy(&(run->member == member->number ? run->shape : member->shape)->resources);
    props_apply(&resources, &alteration->resources);
    draft->shape =
        shape_make(server, member->shape->queue, &draft->asked, &resources, member->shape->select);
    return alteration->request->role >= ROLE_OPERATOR ||
           shape_within_limits(server, draft->shape, err);
}

static bool admit(struct alteration *alteration, const struct member *member, struct draft *draft,
                  struct error *err)
{
    const struct job *job = alteration->job;
    if (is_running(job))
        return admit_running(alteration, member, draft, err);
    unsigned flags = ADMIT_UNROUTED |
                     (text_equal(draft->queue, member->shape->queue) ? ADMIT_STAYING : 0) |
                     (alteration->request->role >= ROLE_MANAGER ? ADMIT_BY_MANAGER : 0);
    return draft_admit(alteration->request->server, job, draft, flags, err) &&
           drafts_fit(job, &alteration->drafts, err);
}

static bool draft_replacements(struct alteration *alteration, struct error *err)
{
    const struct member *model = first_affected(alteration);
    wire_list members = get_list(alteration->request->body, "members");
    if (!job_has_room(alteration->job, 0, members.size, err))
        return false;
    wire_each(member, members) {
        if (draft_read(alteration->request, member, add_draft(alteration, model, true), err))
            continue;
        error_name_member(err, alteration->drafts.count);
        return false;
    }
    return true;
}

/* Says which member was refused, and gives false. */
static bool blame(const struct member *member, const struct job *job, struct error *err)
{
    if (job_is_set(job))
        error_name_member(err, (size_t)member->number);
    return false;
}

static bool draft_members(struct alteration *alteration, struct error *err)
{
    const wire_value *body = alteration->request->body;
    wire_list described = get_list(body, "members");
    if (alteration->replaces)
        return draft_replacements(alteration, err);
    if (!alteration->resources.count && !described.size && !get(body, "queue") &&
        !job_input_get(&alteration->input, JOB_WALLTIME_FORMULA))
        return true;
    vec_each(member, &alteration->job->members) {
        struct draft *draft =
            is_affected(alteration, member) ? add_draft(alteration, member, false) : NULL;
        if (draft && described.size && !draft_read(alteration->request, described.ptr, draft, err))
            return blame(member, alteration->job, err);
    }
    return true;
}

/* The job's formula follows its resources, unless this very change gives a walltime. */
static bool work_out_walltimes(struct alteration *alteration, struct error *err)
{
    const char *formula = job_input_get(&alteration->input, JOB_WALLTIME_FORMULA);
    bool given = props_get(&alteration->resources, "walltime") != NULL;
    wire_each(member, get_list(alteration->request->body, "members"))
        given = given || get(get(member, "resources"), "walltime");
    if (!formula && !given && !is_running(alteration->job))
        formula = job_attribute(alteration->job, JOB_WALLTIME_FORMULA);
    return drafts_work_out_walltimes(alteration->request, formula, &alteration->drafts, err);
}

static bool consult_hooks(struct alteration *alteration, struct error *err)
{
    struct revision revision = {alteration->job,    alteration->only,       alteration->replaces,
                                &alteration->input, &alteration->resources, &alteration->drafts};
    return hooks_revise(alteration->request, &revision, err);
}

static bool admit_replacements(struct alteration *alteration, struct error *err)
{
    draft_list *drafts = &alteration->drafts;
    for (size_t i = 0, number = 1; i < drafts->count; number++) {
        if (admit(alteration, first_affected(alteration), &drafts->items[i], err) &&
            walltime_suits_pick(job_input_get(&alteration->input, JOB_SET_PICK),
                                drafts->items[i].shape, err)) {
            i++;
        } else if (!drafts_drop(alteration->request, drafts, i, err)) {
            error_name_member(err, number);
            return false;
        }
    }
    return true;
}

static bool admit_members(struct alteration *alteration, struct error *err)
{
    struct draft *draft = alteration->drafts.items;
    const char *pick = job_input_get(&alteration->input, JOB_SET_PICK);
    if (alteration->replaces)
        return admit_replacements(alteration, err);
    vec_each(member, &alteration->job->members) {
        if (!is_affected(alteration, member))
            continue;
        if ((draft && !admit(alteration, member, draft, err)) ||
            !walltime_suits_pick(pick, draft ? draft++->shape : member->shape, err))
            return blame(member, alteration->job, err);
    }
    return true;
}

static bool check_quota(struct alteration *alteration, struct error *err)
{
    return alteration->request->role >= ROLE_MANAGER ||
           quota_lets_change(alteration->request->server, alteration->job, &alteration->input, err);
}

static bool plan_dependencies(struct alteration *alteration, struct error *err)
{
    const char *text = job_input_get(&alteration->input, JOB_DEPEND);
    return !text ||
           depend_plan_make(alteration->request, alteration->job, text, &alteration->plan, err);
}

static void replace_members(struct server *server, struct alteration *alteration)
{
    struct job *job = alteration->job;
    struct program *program = first_affected(alteration)->program;
    size_t known = job->members.count;
    vec_each(draft, &alteration->drafts)
        draft_enrol(server, job, draft, program);
    account_members_added(server, job, known);
    for (size_t i = 0; i < known; i++)
        if (job->members.items[i].fate == MEMBER_IN_PLAY)
            member_delete(server, job, &job->members.items[i], MEMBER_REPLACED);
}

static void reshape(struct server *server, struct shape **slot, struct shape *shape)
{
    shape_hold(shape);
    shape_release(server, *slot);
    *slot = shape;
}

static void change_members(struct server *server, struct alteration *alteration)
{
    struct job *job = alteration->job;
    const struct draft *draft = alteration->drafts.items;
    vec_each(member, &job->members) {
        if (!draft || !is_affected(alteration, member))
            continue;
        if (member->shape != draft->shape)
            member_begin_waiting(server, job, member);
        member->after = draft->after;
        member_take_variables(server, member, draft);
        reshape(server, &member->shape, draft++->shape);
        if (is_running(job) && job->runs->member == member->number)
            run_reshape(server, job->runs, member->shape);
    }
}

/* A new name does not rename the output files. */
static void keep_output_paths(struct job *job)
{
    static const enum job_attribute paths[] = {JOB_OUTPUT_PATH, JOB_ERROR_PATH};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_FREE char *path = job_output_path(job, paths[i], INDEX_NONE);
        job_set_attribute(job, paths[i], path);
    }
}

static void record(struct server *server, const struct alteration *alteration, bool moved)
{
    AUTO_PROPS props changes = props_copy(&alteration->input);
    vec_each(prop, &alteration->resources)
        props_set_in(&changes, "Resource_List", prop->name, prop->value);
    if (changes.count)
        account_alteration(server, alteration->job, &changes);
    if (moved) {
        alteration->job->queued = server_now(server);
        account_queued(server, alteration->job);
    }
}

static void apply(struct alteration *alteration)
{
    struct server *server = alteration->request->server;
    struct job *job = alteration->job;
    AUTO_FREE char *old_queue = xstrdup(job_shown_member(job, NULL)->shape->queue);
    if (job_input_get(&alteration->input, JOB_NAME))
        keep_output_paths(job);
    if (job_input_get(&alteration->input, JOB_HOLD_TYPES) ||
        job_input_get(&alteration->input, JOB_EXECUTION_TIME))
        job_set_attribute(job, JOB_COMMENT, NULL);
    job_input_apply(job, &alteration->input);
    if (alteration->replaces)
        replace_members(server, alteration);
    else
        change_members(server, alteration);
    if (job_input_get(&alteration->input, JOB_DEPEND))
        depends_clear(server, job);
    const struct dependency *hopeless = depend_plan_apply(server, job, &alteration->plan);
    record(server, alteration, !text_equal(old_queue, job_shown_member(job, NULL)->shape->queue));
    for (const struct run *run = job->runs; run; run = run->hh.next)
        if (run_is_active(run))
            order_update(server, run);
    job_revise(server, job);
    if (hopeless)
        depend_abort(server, job, hopeless);
}

static bool alter(struct request *request, struct job *job, bool for_real, struct error *err)
{
    static const alteration_step checks[] = {
        read_request,  check_started, check_differences, draft_members,     work_out_walltimes,
        consult_hooks, admit_members, check_quota,       plan_dependencies,
    };
    struct alteration alteration = {.request = request, .job = job};
    bool accepted = true;
    for (size_t i = 0; accepted && i < COUNT_OF(checks); i++)
        accepted = checks[i](&alteration, err);
    /* Had it to wait now, the jobs before it would be changed twice. */
    if (for_real && request->waiting) {
        request->waiting = false;
        accepted = fail_with(err, E_NO_RESOURCES, "; try again for");
    }
    if (accepted && for_real)
        apply(&alteration);
    props_free(&alteration.input);
    props_free(&alteration.resources);
    drafts_free(request->server, &alteration.drafts);
    depend_plan_free(&alteration.plan);
    return accepted;
}

static bool rehearse(struct request *request, const struct target *target, struct error *err)
{
    return alter(request, target->job, false, err);
}

static bool perform(struct request *request, const struct target *target, struct error *err)
{
    return alter(request, target->job, true, err);
}

bool handle_alter(struct request *request, UNUSED struct error *err)
{
    targets_prepare(request, rehearse, 0);
    targets_act(request, perform, 0);
    return true;
}
