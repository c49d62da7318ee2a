#include "server/admit/job_input.h"

#include "common/base/intern.h"
#include "common/pbs/accounts.h"
#include "server/model/holds.h"
#include "server/model/object.h"
#include "server/request/access.h"

const char *job_input_get(const props *input, enum job_attribute attribute)
{
    return props_get(input, job_attributes[attribute].name);
}

bool check_may_hold(enum role role, unsigned holds, struct error *err)
{
    return (!(holds & HOLD_SYSTEM) ||
            require_role(role, ROLE_MANAGER, "set or release a system hold", err)) &&
           (!(holds & HOLD_OPERATOR) ||
            require_role(role, ROLE_OPERATOR, "set or release an operator hold", err));
}

/* From a list of NAME[@HOST], the name for this server: the one without a host, or the first. A
 * name may have an @ of its own, so an entry that is among `known` has no host. */
static char *chosen_name(const char *list, const char *known)
{
    AUTO_STRINGS strings entries = text_split(list, ','), names = text_split(known, ',');
    vec_each(entry, &entries)
        if (!strchr(*entry, '@') || strings_contain(&names, *entry))
            return xstrdup(*entry);
    return entries.count ? name_without_host(entries.items[0]) : xstrdup("");
}

static bool names_one_group(const char *list, const char *known, const char *chosen)
{
    AUTO_STRINGS strings entries = text_split(list, ',');
    vec_each(entry, &entries) {
        AUTO_FREE char *group = chosen_name(*entry, known);
        if (!text_equal(group, chosen))
            return false;
    }
    return true;
}

static bool check_identity(const struct identity *owner, const props *input, struct error *err)
{
    const char *users = job_input_get(input, JOB_USER_LIST);
    const char *groups = job_input_get(input, JOB_GROUP_LIST);
    AUTO_FREE char *user = users && *users ? chosen_name(users, owner->user) : NULL;
    AUTO_FREE char *group = groups && *groups ? chosen_name(groups, owner->groups) : NULL;
    if (user && !text_equal(user, owner->user))
        return fail_with(err, E_BAD_USER, ": a job runs as the user who submits it");
    if (group && !names_one_group(groups, owner->groups, group))
        return fail_with(err, E_BAD_GROUP, ": group_list names the one group that a job runs with");
    if (group && !identity_in_group(owner, group))
        return fail_with(err, E_BAD_GROUP, ": %s is not in group %.80s", owner->user, group);
    return true;
}

static bool check_eligible_time(const struct server *server, const props *input, struct error *err)
{
    const char *given = job_input_get(input, JOB_ELIGIBLE_TIME);
    if (given && !is_true(server_setting(server, "eligible_time_enable")))
        return fail_code(err, E_NO_ELIGIBLE_TIME);
    return !given || *given || fail_with(err, E_BAD_VALUE, " eligible_time: expected a duration");
}

static bool check_recovery(const struct job *job, const props *input, struct error *err)
{
    const char *retry = job_input_get(input, JOB_RETRY);
    const char *rerunnable = job_input_get(input, JOB_RERUNABLE);
    retry = retry || !job ? retry : job_attribute(job, JOB_RETRY);
    rerunnable = rerunnable || !job ? rerunnable : job_attribute(job, JOB_RERUNABLE);
    if (!text_equal(rerunnable, "False"))
        return true;
    if (retry && *retry && !text_equal(retry, NO_RETRY))
        return fail_with(err, E_BAD_VALUE, " retry: " NEEDS_RERUN);
    for (size_t i = 0; job && i < job->members.count; i++)
        if (job->members.items[i].on && job->members.items[i].state == MEMBER_IN_PLAY)
            return fail_with(err, E_BAD_VALUE, " Rerunable: member %zu has on=, and " NEEDS_RERUN,
                             i + 1);
    return true;
}

static bool check_together(const struct request *request, const struct job *job, const props *input,
                           struct error *err)
{
    const char *holds = job_input_get(input, JOB_HOLD_TYPES);
    bool is_array = job ? job->array != NULL : job_input_get(input, JOB_ARRAY_SUBMITTED) != NULL;
    if (holds && !check_may_hold(request->role, holds_parse(holds) ^ (job ? job->holds : 0), err))
        return false;
    if (job_input_get(input, JOB_MAX_RUN_SUBJOBS) && !is_array)
        return fail_with(err, E_NOT_ARRAY, ": max_run_subjobs needs -J");
    struct run_criteria criteria;
    if (run_criteria_parse(job_input_get(input, JOB_RUN_CRITERIA), &criteria) &&
        criteria.for_array && !is_array)
        return fail_with(err, E_NOT_ARRAY, ": run_criteria=%s",
                         criteria.first_success ? "first_success" : "run_all");
    if (is_array && text_equal(job_input_get(input, JOB_RERUNABLE), "False"))
        return fail_with(err, E_BAD_VALUE, " Rerunable: an array must be rerunnable");
    if (job ? job_is_interactive(job) : is_true(job_input_get(input, JOB_INTERACTIVE))) {
        const char *rerunnable = job_input_get(input, JOB_RERUNABLE);
        if (is_array || ((!job || rerunnable) && !text_equal(rerunnable, "False")))
            return fail_with(err, E_BAD_VALUE,
                             ": an interactive job, as made by qsub -I, is "
                             "neither rerunnable nor an array");
    }
    return check_recovery(job, input, err) &&
           check_identity(job ? &job->owner : request->user, input, err);
}

static bool check_settable(const struct request *request, const struct job *job,
                           const struct attribute *attribute, struct error *err)
{
    enum role role = request->role > ROLE_OWNER ? request->role : ROLE_OWNER;
    if (role < attribute->set_by)
        return fail_with(err, E_READ_ONLY, " %s (only %s may set it)", attribute->name,
                         attribute->set_by == ROLE_NOBODY ? "the server"
                                                          : role_holders(attribute->set_by));
    if (job && attribute->flags & ATTR_SUBMIT_ONLY)
        return fail_with(err, E_READ_ONLY, " %s (it can be set only at submission)",
                         attribute->name);
    if (job && job->active_runs && !(attribute->flags & ATTR_WHILE_RUNNING))
        return fail_with(err, E_RUNNING, " %s", attribute->name);
    return true;
}

bool job_input_read(const struct request *request, const wire_value *attributes,
                    const struct job *job, props *input, struct error *err)
{
    wire_each(pair, as_map(attributes)) {
        const struct attribute *attribute = attribute_find(KIND_JOB, wire_key(pair));
        const char *text = as_str(&pair->val);
        if (!attribute || !text)
            return fail_with(err, E_UNDEFINED_ATTRIBUTE, "%.80s", wire_key(pair));
        if (!check_settable(request, job, attribute, err))
            return false;
        AUTO_FREE char *value = job && !*text ? xstrdup("") : attribute_parse(attribute, text, err);
        if (!value)
            return false;
        props_set(input, attribute->name, value);
    }
    return check_eligible_time(request->server, input, err) &&
           check_together(request, job, input, err);
}

bool job_input_check_rights(const struct request *request, const struct job *job,
                            const props *input, struct error *err)
{
    static const enum job_attribute acts_as_owner[] = {
        JOB_SHELL,   JOB_WORKING_DIRECTORY, JOB_OUTPUT_PATH, JOB_ERROR_PATH,
        JOB_STAGEIN, JOB_STAGEOUT,          JOB_UMASK,       JOB_GROUP_LIST};
    if (identity_owns(request->user, job) || identity_owns_cluster(request->server, request->user))
        return true;
    for (size_t i = 0; i < COUNT_OF(acts_as_owner); i++)
        if (job_input_get(input, acts_as_owner[i]))
            return fail_with(err, E_UNAUTHORIZED, "(only a job's owner may change its %s)",
                             job_attributes[acts_as_owner[i]].name);
    return true;
}

void job_input_apply(struct job *job, const props *input)
{
    vec_each(prop, input) {
        enum job_attribute attribute = attribute_find(KIND_JOB, prop->name) - job_attributes;
        if (attribute == JOB_HOLD_TYPES)
            job_set_holds(job, holds_parse(prop->value));
        else if (attribute != JOB_DEPEND)
            job_set_attribute(job, attribute, *prop->value ? prop->value : NULL);
        if (attribute == JOB_GROUP_LIST) {
            /* The default is the first of the owner's groups. */
            const char *groups = job->owner.groups;
            AUTO_FREE char *group = *prop->value ? chosen_name(prop->value, groups)
                                                 : xmemdup(groups, strcspn(groups, ","));
            intern_assign(&job->owner.group, group);
        }
    }
}
