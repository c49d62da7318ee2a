/* qalter and qmove. Both work out the changed members first, and apply them only if all pass. */
#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/pbs/duration.h"
#include "server/admit/alternatives.h"
#include "server/admit/amount_ranges.h"
#include "server/admit/asked_change.h"
#include "server/admit/fallback_rules.h"
#include "server/admit/job_input.h"
#include "server/admit/member_traits.h"
#include "server/admit/payment.h"
#include "server/admit/resource_list.h"
#include "server/admit/walltime.h"
#include "server/admit/walltime_formula.h"
#include "server/agents/orders.h"
#include "server/api/handlers.h"
#include "server/api/targets.h"
#include "server/hooks/revision.h"
#include "server/hooks/verdict.h"
#include "server/jobs/depend_plan.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/paths.h"
#include "server/jobs/preemptors.h"
#include "server/jobs/retries.h"
#include "server/jobs/run_lifecycle.h"
#include "server/limits/limits.h"
#include "server/request/access.h"
#include "server/sched/never_runs.h"

struct alteration {
    struct request *request;
    struct alter_request asked;
    struct job *job;
    struct member *only; /* --member */
    props input;
    props resources;   /* canonical; "" unsets */
    bool replaces;     /* the drafts take the place of every member */
    draft_list drafts; /* otherwise there is one for each affected member, or none */
    struct depend_plan plan;
    int64_t after;
    struct message *listed, *expanded; /* what `asked.members` may have been rewritten to */
};

/* The new value of an attribute, or NULL. */
static const char *given(const struct alteration *alteration, enum job_attribute which)
{
    return job_input_get(&alteration->input, which);
}

static bool alteration_affects(const struct alteration *alteration, const struct member *member)
{
    return member->state == MEMBER_IN_PLAY && (!alteration->only || member == alteration->only);
}

static struct member *alteration_first_member(const struct alteration *alteration)
{
    vec_each(member, &alteration->job->members)
        if (alteration_affects(alteration, member))
            return member;
    return NULL;
}

/* What it asks of a resource for the job, or else for its first chunk. */
static const char *asked_value(struct server *server, struct shape *shape, const char *resource)
{
    const char *value = props_get(&shape->asked, resource);
    if (value || !props_get(&shape->asked, "select") || !is_of_hosts(server, resource))
        return value;
    const select_spec *chunks = shape_chunks(server, shape);
    const struct chunk_need *need = chunks->count ? chunk_find(chunks->items, resource) : NULL;
    return need ? need->value : NULL;
}

/* Whether the affected members differ in `resource`, or with NULL in their queues. */
static bool alteration_members_differ(const struct alteration *alteration, const char *resource)
{
    struct server *server = alteration->request->server;
    struct shape *first = alteration_first_member(alteration)->shape;
    vec_each(member, &alteration->job->members)
        if (alteration_affects(alteration, member) &&
            (resource ? !text_equal(asked_value(server, member->shape, resource),
                                    asked_value(server, first, resource))
                      : member->shape->queue != first->queue))
            return true;
    return false;
}

/* A walltime that was given stands until a new formula is, or until it is unset. */
static void settle_own_walltime(const struct alteration *alteration,
                                const struct asked_member *described, struct draft *draft)
{
    AUTO_PROPS props own = as_props(described->resources);
    if (given(alteration, JOB_WALLTIME_FORMULA))
        draft->own_walltime = described->own_walltime;
    else if (walltime_is_given(&alteration->resources) || walltime_is_given(&own))
        draft->own_walltime = true;
    else if (!walltime_is_given(&draft->asked))
        draft->own_walltime = false;
}

/* The walltime that it gave goes with it. */
static bool loses_formula(const struct alteration *alteration)
{
    return text_equal(given(alteration, JOB_WALLTIME_FORMULA), "") &&
           job_attribute(alteration->job, JOB_WALLTIME_FORMULA) && !job_is_running(alteration->job);
}

/* What the member asked for, or with `shared` what all of them did, under the changes and under
 * `described`, which may be NULL. */
static bool add_draft(struct alteration *alteration, const struct member *member, bool shared,
                      const wire_value *described, struct error *err)
{
    struct request *request = alteration->request;
    struct asked_member own = READ(asked_member, described);
    const struct shape *shape = member->shape;
    const char *queue = alteration->asked.queue;
    vec_push(&alteration->drafts,
             (struct draft){.queue = queue ? (*queue ? queue : NULL) : shape->queue,
                            .after = alteration->asked.after ? alteration->after
                                     : shared                ? 0
                                                             : member->after,
                            .directory =
                                given(alteration, JOB_WORKING_DIRECTORY) ? NULL : member->directory,
                            .on = shared ? NULL : member->on,
                            .own_walltime = member->own_walltime});
    struct draft *draft = &alteration->drafts.items[alteration->drafts.count - 1];
    vec_each(prop, &shape->asked)
        if (!(shared && alteration_members_differ(alteration, prop->name)))
            props_set(&draft->asked, prop->name, prop->value);
    if (loses_formula(alteration) && !member->own_walltime)
        props_set(&draft->asked, "walltime", NULL);
    /* As in PBS, a new select keeps the place that the job had. */
    if (props_get(&alteration->resources, "select") && !props_get(&shape->asked, "select") &&
        !props_get(&draft->asked, "place"))
        props_set(&draft->asked, "place", props_get(&shape->resources, "place"));
    if (!asked_change(request->server, &draft->asked, &alteration->resources, err) ||
        (described && !draft_read(request, &own, draft, err)))
        return false;
    settle_own_walltime(alteration, &own, draft);
    return true;
}

/* What a new list starts from. It has the old members' own variables only if all had the same. */
static const struct content_ref *shared_variables(const struct alteration *alteration)
{
    const struct program *first = alteration_first_member(alteration)->program;
    vec_each(member, &alteration->job->members)
        if (alteration_affects(alteration, member) && first->common_variables.size &&
            memcmp(member->program->variables.hash, first->variables.hash, CONTENT_HASH_SIZE) != 0)
            return &first->common_variables;
    return &first->variables;
}

static bool check_traits(const struct alteration *alteration, struct error *err)
{
    const struct content_ref *shared = shared_variables(alteration);
    struct bytes body;
    vec_each(draft, &alteration->drafts)
        if (draft->own_variables && !request_content(alteration->request, shared, &body))
            return false;
    return drafts_check_traits(NULL, &alteration->drafts, shared->size, err);
}

static bool draft_replacements(struct alteration *alteration, struct error *err)
{
    const struct member *model = alteration_first_member(alteration);
    wire_list members = as_list(alteration->asked.members);
    if (!job_has_room(alteration->job, 0, members.size, err) ||
        !alternatives_check(&alteration->request->server->config.resources, members, err))
        return false;
    wire_each(member, members) {
        if (add_draft(alteration, model, true, member, err))
            continue;
        error_name_member(err, alteration->drafts.count);
        return false;
    }
    return check_traits(alteration, err);
}

/* Says which member was refused, and gives false. */
static bool blame(const struct member *member, const struct job *job, struct error *err)
{
    if (job_is_set(job))
        error_name_member(err, (size_t)member->number);
    return false;
}

/* Fills `drafts` with the members as they are to be. */
static bool alteration_draft(struct alteration *alteration, struct error *err)
{
    wire_list described = as_list(alteration->asked.members);
    if (alteration->replaces)
        return draft_replacements(alteration, err);
    if (!alteration->resources.count && !described.size && !alteration->asked.queue &&
        !alteration->asked.after && !given(alteration, JOB_WALLTIME_FORMULA))
        return true;
    vec_each(member, &alteration->job->members)
        if (alteration_affects(alteration, member) &&
            !add_draft(alteration, member, false, described.size ? described.ptr : NULL, err))
            return blame(member, alteration->job, err);
    return true;
}

/* The job's formula follows its resources. */
static bool alteration_time_drafts(struct alteration *alteration, struct error *err)
{
    const char *formula = given(alteration, JOB_WALLTIME_FORMULA);
    if (!formula && !job_is_running(alteration->job))
        formula = job_attribute(alteration->job, JOB_WALLTIME_FORMULA);
    return drafts_work_out_walltimes(alteration->request, formula, &alteration->drafts, err);
}

/* A running job keeps all that it was placed by, whatever the defaults are by now. */
static bool admit_running(struct alteration *alteration, const struct member *member,
                          struct draft *draft, struct error *err)
{
    struct server *server = alteration->request->server;
    const struct run *run = alteration->job->runs;
    AUTO_PROPS props resources = props_copy(&member->shape->resources);
    /* One that shrinks to fit has a walltime only in its run. */
    if (run->member == member->number)
        props_set(&resources, "walltime", props_get(&run->shape->resources, "walltime"));
    props_apply(&resources, &alteration->resources);
    if (!walltime_settle_soft(&draft->asked, &resources, err))
        return false;
    draft->shape =
        shape_make(server, member->shape->queue, &draft->asked, &resources, member->shape->select);
    return alteration->request->role >= ROLE_OPERATOR ||
           shape_within_limits(server, draft->shape, err);
}

static bool admit_draft(struct alteration *alteration, const struct member *member,
                        struct draft *draft, struct error *err)
{
    const struct job *job = alteration->job;
    if (job_is_running(job))
        return admit_running(alteration, member, draft, err);
    struct server *server = alteration->request->server;
    bool stays = text_equal(draft->queue, member->shape->queue);
    bool by_manager = alteration->request->role >= ROLE_MANAGER;
    unsigned flags =
        ADMIT_UNROUTED | (stays ? ADMIT_STAYING : 0) | (by_manager ? ADMIT_BY_MANAGER : 0);
    if (!draft_admit(server, job, draft, flags, err))
        return false;
    if (stays)
        draft->first_queue = member->first_queue;
    return (!stays || by_manager || draft_keeps_to_route(server, member, draft, err)) &&
           drafts_fit(job, &alteration->drafts, err);
}

static bool admit_replacements(struct alteration *alteration, struct error *err)
{
    draft_list *drafts = &alteration->drafts;
    for (size_t i = 0, number = 1; i < drafts->count; number++) {
        if (admit_draft(alteration, alteration_first_member(alteration), &drafts->items[i], err) &&
            walltime_suits_pick(given(alteration, JOB_SET_PICK), drafts->items[i].shape, err)) {
            i++;
        } else if (!drafts_drop(alteration->request, drafts, i, err)) {
            error_name_member(err, number);
            return false;
        }
    }
    return true;
}

static bool alteration_admit(struct alteration *alteration, struct error *err)
{
    struct draft *draft = alteration->drafts.items;
    const char *pick = given(alteration, JOB_SET_PICK);
    if (alteration->replaces)
        return admit_replacements(alteration, err);
    vec_each(member, &alteration->job->members) {
        if (!alteration_affects(alteration, member))
            continue;
        if ((draft && !admit_draft(alteration, member, draft, err)) ||
            !walltime_suits_pick(pick, draft ? draft++->shape : member->shape, err))
            return blame(member, alteration->job, err);
    }
    return true;
}

static void replace_members(struct server *server, struct alteration *alteration)
{
    struct job *job = alteration->job;
    struct program *program = NEW(struct program);
    *program = *alteration_first_member(alteration)->program;
    program->holders = 1;
    program->variables = *shared_variables(alteration);
    size_t known = job->members.count;
    vec_each(draft, &alteration->drafts)
        draft_enrol(server, job, draft, program);
    program_release(program);
    emit(server, EVENT_MEMBERS_ADDED, .job = job, .number = (int64_t)known);
    for (size_t i = 0; i < known; i++)
        if (job->members.items[i].state == MEMBER_IN_PLAY)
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
        if (!draft || !alteration_affects(alteration, member))
            continue;
        if (member->shape != draft->shape)
            member_begin_waiting(server, job, member);
        member->after = draft->after;
        intern_assign(&member->on, draft->on);
        member->own_walltime = draft->own_walltime;
        member_take_variables(server, member, draft);
        reshape(server, &member->shape, draft++->shape);
        if (job_is_running(job) && job->runs->member == member->number)
            run_reshape(server, job->runs, member->shape);
    }
}

/* A member that joined may have a working directory of its own, so --member changes only that. */
static void apply_input(const struct alteration *alteration)
{
    const char *directory = given(alteration, JOB_WORKING_DIRECTORY);
    const char *own = directory && *directory && alteration->only ? directory : NULL;
    AUTO_PROPS props input = props_copy(&alteration->input);
    vec_each(member, &alteration->job->members)
        if (directory && alteration_affects(alteration, member))
            intern_assign(&member->directory, own);
    if (alteration->only)
        props_set(&input, job_attributes[JOB_WORKING_DIRECTORY].name, NULL);
    job_input_apply(alteration->job, &input);
}

static void announce(struct server *server, const struct alteration *alteration, bool moved)
{
    AUTO_PROPS props changes = props_copy(&alteration->input);
    vec_each(prop, &alteration->resources)
        props_set_in(&changes, "Resource_List", prop->name, prop->value);
    if (alteration->asked.after)
        props_set(&changes, "after", duration_format(alteration->after).text);
    if (changes.count)
        emit(server, EVENT_JOB_ALTERED, .job = alteration->job, .changes = &changes);
    if (moved) {
        alteration->job->queued = server_now(server);
        emit(server, EVENT_JOB_QUEUED, .job = alteration->job);
    }
}

/* Once every check has passed. */
static void alteration_apply(struct alteration *alteration)
{
    struct server *server = alteration->request->server;
    struct job *job = alteration->job;
    preemptors_withdraw(server, job);
    AUTO_FREE char *old_queue = xstrdup(job_shown_member(job, NULL)->shape->queue);
    if (given(alteration, JOB_NAME))
        job_pin_output_paths(server, job);
    if (given(alteration, JOB_HOLD_TYPES) || given(alteration, JOB_EXECUTION_TIME))
        job_set_attribute(job, JOB_COMMENT, NULL);
    apply_input(alteration);
    if (given(alteration, JOB_KEEP_FILES) || given(alteration, JOB_OUTPUT_PATH) ||
        given(alteration, JOB_ERROR_PATH) || given(alteration, JOB_STAGEIN) ||
        given(alteration, JOB_STAGEOUT))
        job_warn_of_paths(alteration->request, job);
    retries_forget(job);
    if (given(alteration, JOB_HOLD_TYPES))
        subjobs_release(server, job, NULL, HOLD_USER & ~job->holds);
    if (alteration->replaces)
        replace_members(server, alteration);
    else
        change_members(server, alteration);
    if (given(alteration, JOB_DEPEND))
        depends_clear(server, job);
    const struct dependency *hopeless = depend_plan_apply(server, job, &alteration->plan);
    announce(server, alteration, !text_equal(old_queue, job_shown_member(job, NULL)->shape->queue));
    order_update_job(server, job);
    job_revise(server, job);
    if (hopeless)
        depend_abort(server, job, hopeless);
    depend_plan_abort_subjobs(server, job, &alteration->plan);
}

typedef bool (*alteration_step)(struct alteration *alteration, struct error *err);

/* A range in `-l select` makes a new list, as one in -L does. */
static bool expand_ranges(struct alteration *alteration, struct error *err)
{
    struct alter_request *asked = &alteration->asked;
    const resource_table *resources = &alteration->request->server->config.resources;
    if (!asked->members &&
        select_has_amount_range(resources, get_str(asked->resources, "select"))) {
        AUTO_WRITER struct writer out = {0};
        put_map(&out, NULL);
        put_list(&out, KEY(alter_request, members));
        PUT_PART(&out, NULL, asked_member,
                 {.resources = asked->resources, .filters = asked->filters});
        put_end(&out);
        put_end(&out);
        alteration->listed = message_decode(out.buf.data, out.buf.size, err);
        if (!alteration->listed)
            return false;
        asked->members = READ(alter_request, alteration->listed->body).members;
        asked->resources = asked->filters = NULL;
    }
    return amount_ranges_expand(resources, &asked->members, &alteration->expanded, err);
}

static bool read_request(struct alteration *alteration, struct error *err)
{
    struct request *request = alteration->request;
    const struct alter_request *asked = &alteration->asked;
    size_t members = as_list(asked->members).size;
    if (!member_named(asked->member, asked->member_name, alteration->job, &alteration->only, err) ||
        (asked->after && !after_read(asked->after, &alteration->after, err)) ||
        !job_input_read(request, asked->attributes, alteration->job, &alteration->input, err) ||
        !job_input_check_rights(request, alteration->job, &alteration->input, err) ||
        !asked_read_typed(request->server, request->role, asked->resources, &alteration->resources,
                          err) ||
        !draft_vet(request, &alteration->resources, err) ||
        !draft_set_filters(request, as_list(asked->filters), &alteration->resources, err))
        return false;
    alteration->replaces = members && !alteration->only;
    if (alteration->only && members > 1)
        return fail_with(err, E_INVALID_REQUEST, ": --member changes one member of");
    struct asked_member own = READ(asked_member, members ? as_list(asked->members).ptr : NULL);
    return !alteration->only || (!own.name && !own.variables) ||
           fail_with(err, E_INVALID_REQUEST, ": only a new member takes a name or variables, in");
}

/* What the change would make the same in members that differ in it, apart from their requests. */
static const char *flattened_trait(const struct alteration *alteration)
{
    const struct job *job = alteration->job;
    const struct member *first = alteration_first_member(alteration);
    vec_each(member, &job->members) {
        if (!alteration_affects(alteration, member))
            continue;
        if (alteration->asked.after && member->after != first->after)
            return "after";
        if (given(alteration, JOB_WORKING_DIRECTORY) &&
            !text_equal(member_directory(job, member), member_directory(job, first)))
            return job_attributes[JOB_WORKING_DIRECTORY].name;
    }
    return NULL;
}

static bool check_differences(struct alteration *alteration, struct error *err)
{
    if (alteration->replaces) {
        vec_each(member, &alteration->job->members)
            if (alteration_affects(alteration, member) &&
                !program_same_script(member->program, alteration_first_member(alteration)->program))
                return fail_with(err, E_INVALID_REQUEST,
                                 ": a new list would drop a joined script; use --member for");
        return true;
    }
    const char *flattened = flattened_trait(alteration);
    vec_each(prop, &alteration->resources)
        if (alteration_members_differ(alteration, prop->name))
            flattened = prop->name;
    if (alteration->asked.queue && alteration_members_differ(alteration, NULL))
        flattened = "queue";
    return !flattened || fail_with(err, E_INVALID_REQUEST,
                                   ": the members differ in %s; use --member for", flattened);
}

static bool is_time_limit(const char *resource)
{
    return text_equal(resource, "walltime") || text_equal(resource, "soft_walltime") ||
           text_equal(resource, "cput");
}

static bool check_started(struct alteration *alteration, struct error *err)
{
    const struct job *job = alteration->job;
    if (job->ending != ENDING_NATURAL)
        return fail_with(err, E_BAD_STATE, " (it is being deleted)");
    if (alteration->asked.queue && job->active_runs)
        return fail_with(err, E_BAD_STATE, " (only a job that waits can be moved)");
    if (alteration->asked.members && (job->active_runs || (alteration->replaces && job->winner)))
        return fail_with(err, E_RUNNING, " Resource_List.select");
    if (!job_is_running(job))
        return true;
    if (alteration->asked.after)
        return fail_with(err, E_RUNNING, " after");
    vec_each(prop, &alteration->resources) {
        if (!is_time_limit(prop->name))
            return fail_with(err, E_RUNNING, " Resource_List.%s", prop->name);
        const char *old = props_get(&job->runs->shape->resources, prop->name);
        bool extends = old && (!*prop->value || value_amount(TYPE_DURATION, prop->value) >
                                                    value_amount(TYPE_DURATION, old));
        if (extends && !require_role(alteration->request->role, ROLE_OPERATOR,
                                     "give a running job more time", err))
            return false;
    }
    return true;
}

static bool consult_hooks(struct alteration *alteration, struct error *err)
{
    struct revision revision = {alteration->job,
                                alteration->only,
                                alteration->replaces,
                                &alteration->input,
                                &alteration->resources,
                                &alteration->drafts,
                                alteration->replaces ? shared_variables(alteration) : NULL};
    return hooks_revise(alteration->request, &revision, err);
}

/* The job with its new attributes, for checks. It borrows all else. */
static struct job imagine_changed(const struct alteration *alteration)
{
    struct job changed = *alteration->job;
    changed.owner = identity_copy(&changed.owner);
    changed.attributes = props_copy(&changed.attributes);
    job_input_apply(&changed, &alteration->input);
    return changed;
}

static void forget_changed(struct job *changed)
{
    identity_release(&changed->owner);
    props_free(&changed->attributes);
}

/* Whether the job may stay where it is, if its group or project changes. */
static bool check_limits(struct alteration *alteration, struct error *err)
{
    if (alteration->request->role >= ROLE_MANAGER ||
        (!given(alteration, JOB_PROJECT) && !given(alteration, JOB_GROUP_LIST)))
        return true;
    struct job changed = imagine_changed(alteration);
    struct limit_breach breach;
    bool admitted = true;
    vec_each(member, &changed.members)
        if (admitted && member->state == MEMBER_IN_PLAY)
            admitted =
                limits_admit(alteration->request->server, &changed, member->shape, &breach) ||
                limits_refuse(&breach, err);
    forget_changed(&changed);
    return admitted;
}

/* A running job whose walltime is cut gets its signal at once. */
static bool check_signal(struct alteration *alteration, struct error *err)
{
    const struct job *job = alteration->job;
    const struct server *server = alteration->request->server;
    const char *changed = given(alteration, JOB_SIGNAL);
    const char *signal = changed ? changed : job_attribute(job, JOB_SIGNAL);
    if (job_is_running(job))
        return true;
    vec_each(draft, &alteration->drafts)
        if (!walltime_suits_signal(server, signal, draft->shape, err))
            return false;
    vec_each(member, &job->members) {
        bool redrafted = alteration->drafts.count && alteration_affects(alteration, member);
        if (changed && member->state == MEMBER_IN_PLAY && !redrafted &&
            !walltime_suits_signal(server, signal, member->shape, err))
            return blame(member, job, err);
    }
    return true;
}

static bool check_running_payment(const struct alteration *alteration, struct error *err)
{
    const struct run *run = alteration->job->runs;
    const struct draft *draft = alteration->drafts.items;
    vec_each(member, &alteration->job->members) {
        if (!draft || !alteration_affects(alteration, member))
            continue;
        if (member->number == run->member)
            return payment_allows_walltime(alteration->request->server, run, draft->shape, err);
        draft++;
    }
    return true;
}

static bool check_payment(struct alteration *alteration, struct error *err)
{
    bool redrafted = alteration->drafts.count > 0;
    if (job_is_running(alteration->job))
        return check_running_payment(alteration, err);
    if (!redrafted && !given(alteration, JOB_PROJECT))
        return true;
    struct job changed = imagine_changed(alteration);
    bool admitted =
        payment_admit(alteration->request, &changed, &alteration->drafts,
                      redrafted ? alteration->only : NULL, redrafted && !alteration->only, err);
    forget_changed(&changed);
    return admitted;
}

static bool check_fallbacks(struct alteration *alteration, struct error *err)
{
    if (!alteration->asked.members && !alteration->asked.after)
        return true;
    struct job changed = imagine_changed(alteration);
    bool valid = drafts_check_fallbacks(&changed, &alteration->drafts, alteration->only,
                                        !alteration->only, err);
    forget_changed(&changed);
    return valid;
}

static bool plan_dependencies(struct alteration *alteration, struct error *err)
{
    const char *text = given(alteration, JOB_DEPEND);
    return !text ||
           depend_plan_make(alteration->request, alteration->job, text, &alteration->plan, err);
}

static bool alter(struct request *request, struct job *job, bool for_real, struct error *err)
{
    static const alteration_step checks[] = {
        expand_ranges,     read_request,           check_started,   check_differences,
        alteration_draft,  alteration_time_drafts, consult_hooks,   alteration_admit,
        check_signal,      check_limits,           check_fallbacks, check_payment,
        plan_dependencies,
    };
    struct alteration alteration = {
        .request = request, .asked = READ(alter_request, request->body), .job = job};
    bool accepted = true;
    for (size_t i = 0; accepted && i < COUNT_OF(checks); i++)
        accepted = checks[i](&alteration, err);
    if (accepted && !for_real && !request->waiting && alteration.drafts.count &&
        !job_is_running(job))
        warn_if_never(request, job, &alteration.drafts, alteration.only, !alteration.only);
    /* Had it to wait now, the jobs before it would be changed twice. */
    if (for_real && request->waiting) {
        request->waiting = false;
        accepted = fail_with(err, E_NO_RESOURCES, "; try again for");
    }
    if (accepted && for_real)
        alteration_apply(&alteration);
    props_free(&alteration.input);
    props_free(&alteration.resources);
    drafts_free(request->server, &alteration.drafts);
    depend_plan_free(&alteration.plan);
    message_free(alteration.listed);
    message_free(alteration.expanded);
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
    targets_prepare(request, rehearse, TARGET_REWRITES);
    targets_act(request, perform, TARGET_REWRITES);
    return true;
}
