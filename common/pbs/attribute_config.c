/* The attributes that qmgr manages, in the order in which it lists them. */
#include "common/pbs/attribute.h"

#include "common/pbs/fairshare.h"
#include "common/pbs/fit.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/preempt_words.h"
#include "common/pbs/resource.h"
#include "common/pbs/retry_causes.h"

static const char *check_positive(const char *text)
{
    return value_amount(TYPE_LONG, text) > 0 ? NULL : "1 or more";
}

static const char *check_count(const char *text)
{
    return job_attributes[JOB_MAX_RUN_SUBJOBS].check(text);
}

static const char *check_pick(const char *text)
{
    return job_attributes[JOB_SET_PICK].check(text);
}

static const char *check_period(const char *text)
{
    return value_amount(TYPE_DURATION, text) > 0 ? NULL : "a second or more";
}

static const char *check_entity(const char *text)
{
    return share_entity_is_valid(text)
               ? NULL
               : "euser, egroup, egroup:euser, Account_Name, project or queue";
}

static const char *check_usage(const char *text)
{
    AUTO_FREE char *measure = share_measure(text, NULL);
    return measure ? NULL : "charge_formula, cput, walltime or RESOURCE*walltime";
}

static const char *check_sort_keys(const char *text)
{
    AUTO_STRINGS strings keys = text_split(text, ',');
    struct node_sort_key key;
    vec_each(item, &keys)
        if (!node_sort_key_parse(*item, &key))
            return "a list of RESOURCE HIGH|LOW [total|assigned|unused]";
    return NULL;
}

static const char *check_sharing(const char *text)
{
    return text_equal(text, node_sharing_canonical(text))
               ? NULL
               : "default_shared, default_excl, default_exclhost, ignore_excl, force_excl or "
                 "force_exclhost";
}

static const char *check_preempt_prio(const char *text)
{
    return preempt_levels_parse(text, &(struct preempt_levels){0})
               ? NULL
               : "a list of different levels, each normal_jobs or any of express_queue, fairshare, "
                 "queue_softlimits and server_softlimits joined by +";
}

static const char *check_preempt_order(const char *text)
{
    return preempt_order_parse(text, &(struct preempt_order){0})
               ? NULL
               : "groups of the letters S, C, R and D, each once in a group, with falling "
                 "percentages under 100 between them, as in SCR 80 SC 50 S";
}

static const char *check_preempt_sort(const char *text)
{
    return text_equal(text, "min_time_since_start") ? NULL : "min_time_since_start";
}

static const char *check_job_sort_keys(const char *text)
{
    AUTO_STRINGS strings keys = text_split(text, ',');
    struct job_sort_key key;
    vec_each(item, &keys)
        if (!job_sort_key_parse(*item, &key))
            return "a list of KEY HIGH|LOW; there is no prime time";
    return keys.count <= MAX_JOB_SORT_KEYS ? NULL : "at most 20 keys";
}

static const char *check_seconds(const char *text)
{
    int64_t seconds = value_amount(TYPE_LONG, text);
    return seconds >= 0 && seconds <= INT32_MAX ? NULL : "a number of seconds, or 0";
}

static const char *check_program(const char *text)
{
    return *text == '/' ? NULL : "an absolute path";
}

static const char *check_patience(const char *text)
{
    int64_t seconds = value_amount(TYPE_DURATION, text);
    return seconds >= 2 && seconds <= (int64_t)30 * 24 * 60 * 60 ? NULL
                                                                 : "from 2 seconds to 30 days";
}

static const char *check_sender(const char *text)
{
    return strchr(text, ',') ? "one mail address" : job_attributes[JOB_MAIL_USERS].check(text);
}

static const char *check_resource_type(const char *text)
{
    enum value_type type = TYPE_STRING;
    return value_type_parse(text, &type) ? NULL
                                         : "long, float, size, boolean, string or string_array";
}

static const char *check_resource_flags(const char *text)
{
    unsigned flags = 0;
    return resource_flags_parse(text, &flags) ? NULL : "any of the letters h, q, n, f, r and i";
}

#define SHOWN(label, ...)                                                                          \
    {                                                                                              \
        .name = (label), .set_by = ROLE_NOBODY, __VA_ARGS__                                        \
    }
#define MANAGED(label, ...)                                                                        \
    {                                                                                              \
        .name = (label), .set_by = ROLE_MANAGER, __VA_ARGS__                                       \
    }
#define OPERATED(label, ...)                                                                       \
    {                                                                                              \
        .name = (label), .set_by = ROLE_OPERATOR, __VA_ARGS__                                      \
    }
#define FLAG .type = TYPE_BOOLEAN
#define LIST .type = TYPE_STRING_ARRAY
#define NUMBER .type = TYPE_LONG
#define PER_RESOURCE .flags = ATTR_RESOURCES
#define LIMITS(label)                                                                              \
    OPERATED(label, LIST, .flags = ATTR_LIMITS),                                                   \
        OPERATED(label "_res", LIST, .flags = ATTR_LIMITS | ATTR_RESOURCES)
#define OLD_LIMIT(label) OPERATED(label, NUMBER, .flags = ATTR_OLD_LIMIT, .check = check_count)
#define OLD_RESOURCE_LIMIT(label) OPERATED(label, .flags = ATTR_OLD_LIMIT | ATTR_RESOURCES)
/* The longest that a change may wait for the scheduler, which wakes at once. */
#define SCHEDULER_ITERATION                                                                        \
    OPERATED("scheduler_iteration", NUMBER, .fallback = "600", .check = check_positive)
#define SOFT_LIMITS                                                                                \
    OPERATED("max_run_soft", LIST, .flags = ATTR_LIMITS),                                          \
        OPERATED("max_run_res_soft", LIST, .flags = ATTR_LIMITS | ATTR_RESOURCES),                 \
        OLD_LIMIT("max_user_run_soft"), OLD_LIMIT("max_group_run_soft"),                           \
        OLD_RESOURCE_LIMIT("max_user_res_soft"), OLD_RESOURCE_LIMIT("max_group_res_soft")
#define SHARED_LIMITS                                                                              \
    LIMITS("max_queued"), LIMITS("queued_jobs_threshold"), LIMITS("max_run"),                      \
        OLD_LIMIT("max_running"), OLD_LIMIT("max_user_run"), OLD_LIMIT("max_group_run"),           \
        OLD_RESOURCE_LIMIT("max_user_res"), OLD_RESOURCE_LIMIT("max_group_res"), SOFT_LIMITS

static const struct attribute server_attributes[] = {
    SHOWN("server_state"),
    SHOWN("server_host"),
    OPERATED("scheduling", FLAG, .fallback = "True"),
    SHOWN("total_jobs", NUMBER),
    SHOWN("state_count"),
    SHARED_LIMITS,
    MANAGED("acl_host_enable", FLAG),
    MANAGED("acl_hosts", LIST),
    MANAGED("acl_roots", LIST),
    MANAGED("acl_user_enable", FLAG),
    MANAGED("acl_users", LIST),
    MANAGED("managers", LIST),
    MANAGED("shared_folders", LIST),
    MANAGED("operators", LIST),
    OPERATED("default_queue"),
    MANAGED("mailer", .fallback = "/usr/sbin/sendmail", .check = check_program),
    MANAGED("mail_from", .fallback = "adm", .check = check_sender),
    MANAGED("query_other_jobs", FLAG, .fallback = "True"),
    OPERATED("resources_default", PER_RESOURCE),
    OPERATED("default_chunk", PER_RESOURCE),
    OPERATED("resources_available", PER_RESOURCE),
    OPERATED("resources_max", PER_RESOURCE),
    SHOWN("resources_assigned", PER_RESOURCE),
    SCHEDULER_ITERATION,
    OPERATED("comment"),
    OPERATED("node_group_enable", FLAG),
    OPERATED("node_group_key", LIST),
    MANAGED("flatuid", FLAG),
    MANAGED("max_array_size", NUMBER, .fallback = "1000000", .check = check_positive),
    SHOWN("pbs_version"),
    MANAGED("node_lease", .type = TYPE_DURATION, .check = check_patience),
    MANAGED("fence_command", .check = check_program),
    MANAGED("fence_delay", .type = TYPE_DURATION, .check = check_patience),
    MANAGED("eligible_time_enable", FLAG, .fallback = "False"),
    MANAGED("job_history_enable", FLAG, .fallback = "True"),
    MANAGED("job_history_duration", .type = TYPE_DURATION, .fallback = "2160:00:00"),
    MANAGED("resv_enable", FLAG, .fallback = "True"),
    MANAGED("resv_user_window", .type = TYPE_DURATION, .fallback = "168:00:00"),
    MANAGED("acl_resv_user_enable", FLAG),
    MANAGED("acl_resv_users", LIST),
    MANAGED("job_sort_formula"),
    OPERATED("backfill_depth", NUMBER, .fallback = "10", .check = check_count),
    MANAGED("budgets", FLAG),
    MANAGED("charge_formula"),
    OPERATED("job_set_pick", .fallback = "order", .check = check_pick),
    OPERATED("retry_limit", NUMBER, .fallback = "3", .check = check_retry_limit),
    OPERATED("retry_factor", .type = TYPE_FLOAT, .fallback = "2", .check = check_retry_factor),
    MANAGED("restrict_res_to_release_on_suspend", LIST),
};

static const struct attribute sched_attributes[] = {
    SHOWN("sched_host"),
    OPERATED("scheduling", FLAG),
    SCHEDULER_ITERATION,
    SHOWN("state"),
    MANAGED("job_sort_key", LIST, .check = check_job_sort_keys),
    MANAGED("job_sort_formula_threshold", .type = TYPE_FLOAT),
    MANAGED("round_robin", FLAG),
    OPERATED("do_not_span_psets", FLAG),
    OPERATED("only_explicit_psets", FLAG),
    MANAGED("server_dyn_res"),
    MANAGED("server_dyn_res_alarm", NUMBER, .fallback = "30", .check = check_seconds),
    MANAGED("server_dyn_res_period", .type = TYPE_DURATION, .fallback = "00:00:10",
            .check = check_period),
    MANAGED("server_dyn_res_grace", .type = TYPE_DURATION, .fallback = "00:01:00"),
    MANAGED("node_sort_key", LIST, .check = check_sort_keys),
    MANAGED("fairshare_entity", .fallback = "euser", .check = check_entity),
    MANAGED("fairshare_resource", .fallback = "ncpus"),
    MANAGED("fairshare_usage_res", .check = check_usage),
    MANAGED("fairshare_half_life", .type = TYPE_DURATION, .fallback = "168:00:00",
            .check = check_period),
    MANAGED("fairshare_shares", LIST),
    MANAGED("preemptive_sched", FLAG, .fallback = "False"),
    MANAGED("preempt_queue_prio", NUMBER, .fallback = "150"),
    MANAGED("preempt_prio", .fallback = "express_queue, normal_jobs", .check = check_preempt_prio),
    MANAGED("preempt_order", .fallback = "SCR", .check = check_preempt_order),
    MANAGED("preempt_sort", .fallback = "min_time_since_start", .check = check_preempt_sort),
    MANAGED("preempt_attempts", NUMBER, .check = check_count),
    MANAGED("sched_preempt_enforce_resumption", FLAG),
    OPERATED("comment"),
};

static const struct attribute queue_attributes[] = {
    MANAGED("queue_type"),
    OPERATED("Priority", NUMBER),
    SHOWN("total_jobs", NUMBER),
    SHOWN("state_count"),
    SHARED_LIMITS,
    OLD_LIMIT("max_queuable"),
    MANAGED("acl_host_enable", FLAG),
    MANAGED("acl_hosts", LIST),
    MANAGED("acl_user_enable", FLAG),
    MANAGED("acl_users", LIST),
    MANAGED("from_route_only", FLAG),
    OPERATED("resources_max", PER_RESOURCE),
    OPERATED("resources_min", PER_RESOURCE),
    OPERATED("resources_default", PER_RESOURCE),
    MANAGED("acl_group_enable", FLAG),
    MANAGED("acl_groups", LIST),
    OPERATED("default_chunk", PER_RESOURCE),
    OPERATED("resources_available", PER_RESOURCE),
    SHOWN("resources_assigned", PER_RESOURCE),
    OPERATED("kill_delay", NUMBER, .check = check_positive),
    OPERATED("preemptible", FLAG),
    OPERATED("default_retry", .check = check_retry),
    OPERATED("retry_limit", NUMBER, .check = check_retry_limit),
    OPERATED("retry_factor", .type = TYPE_FLOAT, .check = check_retry_factor),
    MANAGED("max_array_size", NUMBER, .check = check_positive),
    OPERATED("backfill_depth", NUMBER, .check = check_count),
    MANAGED("charge_formula"),
    OPERATED("node_group_key", LIST),
    MANAGED("route_destinations", LIST),
    OPERATED("enabled", FLAG),
    OPERATED("started", FLAG),
    OPERATED("comment"),
};

static const struct attribute node_attributes[] = {
    MANAGED("Mom"),
    SHOWN("pbs_version"),
    SHOWN("ntype", .fallback = "PBS"),
    OPERATED("state"),
    SHOWN("pcpus", NUMBER),
    SHOWN("containment"),
    OPERATED("Priority", NUMBER),
    SHOWN("jobs", LIST),
    SHOWN("resv", LIST),
    OPERATED("resources_available", PER_RESOURCE),
    SHOWN("resources_assigned", PER_RESOURCE),
    MANAGED("queue", LIST),
    OPERATED("comment"),
    OPERATED("offline_by_hook", FLAG),
    OPERATED("hook_comment"),
    OPERATED("failed_hooks", LIST),
    MANAGED("sharing", .fallback = "default_shared", .check = check_sharing),
    SHOWN("last_state_change_time", .type = TYPE_TIME),
    SHOWN("last_used_time", .type = TYPE_TIME),
};

static const struct attribute resource_attributes[] = {
    MANAGED("type", .fallback = "string", .check = check_resource_type),
    MANAGED("flag", .check = check_resource_flags),
};

/* The server checks these, in the words that PBS has for hooks. */
static const struct attribute hook_attributes[] = {
    MANAGED("type", .fallback = "site"),
    MANAGED("enabled", .fallback = "true"),
    MANAGED("event", LIST, .fallback = "\"\""),
    MANAGED("user", .fallback = "pbsadmin"),
    MANAGED("alarm", NUMBER, .fallback = "30"),
    MANAGED("freq", NUMBER),
    MANAGED("order", NUMBER, .fallback = "1"),
    MANAGED("debug", .fallback = "false"),
    MANAGED("fail_action", LIST, .fallback = "none"),
};

struct attribute_table attributes_of(enum object_kind kind)
{
    static const struct attribute_table tables[] = {
        [KIND_SERVER] = {server_attributes, COUNT_OF(server_attributes)},
        [KIND_SCHED] = {sched_attributes, COUNT_OF(sched_attributes)},
        [KIND_QUEUE] = {queue_attributes, COUNT_OF(queue_attributes)},
        [KIND_NODE] = {node_attributes, COUNT_OF(node_attributes)},
        [KIND_RESOURCE] = {resource_attributes, COUNT_OF(resource_attributes)},
        [KIND_HOOK] = {hook_attributes, COUNT_OF(hook_attributes)},
        [KIND_JOB] = {job_attributes, JOB_ATTRIBUTE_COUNT},
    };
    return tables[kind];
}
