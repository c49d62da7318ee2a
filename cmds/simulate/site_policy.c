#include "cmds/quiver/report.h"
#include "cmds/simulate/site_setup.h"
#include "common/pbs/attribute.h"
#include "common/pbs/fairshare.h"
#include "common/pbs/limit.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/preempt_words.h"
#include "hooks/formula.h"

/* What bears on the choice of jobs and nodes, once a job has been admitted. */
static const char SIMULATED[] =
    "preemptive_sched preempt_queue_prio preempt_prio preempt_order preempt_sort preempt_attempts "
    "sched_preempt_enforce_resumption restrict_res_to_release_on_suspend "
    "preemptible kill_delay "
    "backfill_depth job_sort_formula node_sort_key Priority resources_available max_run "
    "max_run_res max_running max_user_run max_group_run max_user_res max_group_res "
    "max_run_soft max_run_res_soft max_user_run_soft max_group_run_soft max_user_res_soft "
    "max_group_res_soft eligible_time_enable "
    "node_group_enable node_group_key do_not_span_psets only_explicit_psets "
    "budgets charge_formula fairshare_usage_res "
    "job_sort_key job_sort_formula_threshold round_robin "
    "fairshare_entity fairshare_resource fairshare_half_life fairshare_shares";

#define TARGETS "resources_default.preempt_targets"

struct setting {
    const char *text;
    const struct attribute *attribute;
    const struct resource *resource; /* of a group */
    props *object;
};

static struct site_queue *find_queue(const struct site *site, const char *name)
{
    vec_each(queue, &site->queues)
        if (text_equal(queue->name, name))
            return queue;
    return NULL;
}

static void add_queues(struct site *site, const struct trace *trace)
{
    vec_each(job, &trace->jobs) {
        if (find_queue(site, job->queue))
            continue;
        struct site_queue queue = {.name = job->queue};
        props_set(&queue.attributes, "started", "True");
        vec_push(&site->queues, queue);
    }
}

/* A set in a queue that is preemptible itself would have no ordinary member to fall back on. */
static void add_scavenger_queue(struct site *site)
{
    vec_each(other, &site->queues)
        if (value_amount(TYPE_BOOLEAN, props_get(&other->attributes, "preemptible")))
            die("--scavenge adds the preemptible queue, so %s cannot be one", other->name);
    struct site_queue queue = {.name = SCAVENGER_QUEUE};
    props_set(&queue.attributes, "started", "True");
    props_set(&queue.attributes, "preemptible", "True");
    vec_push(&site->queues, queue);
}

static _Noreturn void refuse_queue(const struct site *site, const char *setting)
{
    AUTO_BUF struct buf names = {0};
    vec_each(queue, &site->queues) {
        buf_separate(&names, ", ");
        buf_add_text(&names, queue->name);
    }
    die("--set %s: the trace has no such queue, only %s", setting, buf_text(&names));
}

/* `target` is [QUEUE:]ATTRIBUTE[.RESOURCE]. */
static void find_target(struct site *site, char *target, struct setting *setting)
{
    char *name = strrchr(target, ':');
    if (name) {
        *name++ = '\0';
        struct site_queue *queue = find_queue(site, target);
        if (!queue)
            refuse_queue(site, setting->text);
        setting->object = &queue->attributes;
        setting->attribute = attribute_find(KIND_QUEUE, name);
    } else {
        name = target;
        const struct attribute *of_server = attribute_find(KIND_SERVER, name);
        setting->object = of_server ? &site->server : &site->sched;
        setting->attribute = of_server ? of_server : attribute_find(KIND_SCHED, name);
    }
    if (!setting->attribute)
        die("--set %s: %s has no attribute %s", setting->text,
            name == target ? "the server or the scheduler" : "a queue", name);
    if (text_equal(setting->attribute->name, "job_set_pick"))
        die("--set %s: give it as --pick", setting->text);
    if (text_equal(name, TARGETS) || text_equal(name, "resources_default.soft_walltime")) {
        setting->resource = resource_find(&site->resources, strchr(name, '.') + 1);
        return;
    }
    if (text_equal(setting->attribute->name, "retry_limit")) {
        if (!site->scavenging || name != target)
            die("--set %s: only the server's is simulated, and only with --scavenge",
                setting->text);
        return;
    }
    if (!text_has_word(SIMULATED, setting->attribute->name))
        die("--set %s: %s is not simulated", setting->text, setting->attribute->name);
    if (!(setting->attribute->flags & ATTR_RESOURCES))
        return;
    const char *dot = strchr(name, '.');
    setting->resource = dot ? resource_find(&site->resources, dot + 1) : NULL;
    if (!setting->resource || !value_type_is_numeric(setting->resource->type))
        die("--set %s: it takes a resource that is counted, as in %s.ncpus", setting->text,
            setting->attribute->name);
}

/* NULL on an error. */
static char *canonical_value(const struct setting *setting, const char *text, struct error *err)
{
    const struct attribute *attribute = setting->attribute;
    const struct resource *resource = setting->resource;
    int64_t amount = 0;
    if (attribute->flags & ATTR_LIMITS)
        return limit_list_edit(attribute->name, resource ? resource->type : TYPE_LONG, NULL, "=",
                               text, err);
    if (!resource)
        return attribute_parse(attribute, text, err);
    return resource_parse_value(resource, attribute->name, text, &amount, err)
               ? value_canonical(resource->type, text)
               : NULL;
}

static void apply(struct site *site, const char *text)
{
    struct setting setting = {.text = text};
    struct error err;
    AUTO_FREE char *target = xstrdup(text);
    char *given = strchr(target, '=');
    if (!given)
        die("--set %s: expected [QUEUE:]ATTRIBUTE=VALUE", text);
    *given++ = '\0';
    find_target(site, text_trim(target), &setting);
    AUTO_FREE char *value = canonical_value(&setting, text_unquote(text_trim(given)), &err);
    if (!value || (setting.resource && text_equal(setting.resource->name, "preempt_targets") &&
                   !preempt_targets_check(value, &site->resources, &err)))
        die("--set %s: %s", text, err.text);
    if (setting.resource)
        props_set_in(setting.object, setting.attribute->name, setting.resource->name, value);
    else
        props_set(setting.object, setting.attribute->name, value);
}

static void check_formula(const struct site *site, const char *text, enum formula_kind kind)
{
    struct error err;
    if (!text)
        return;
    struct expr *formula = formula_compile(text, kind, &site->resources, EXPR_TYPED, &err);
    if (!formula)
        die("%.*s", (int)strcspn(err.text, "\n"), err.text);
    expr_free(formula);
}

static void check_formulas(const struct site *site)
{
    check_formula(site, props_get(&site->server, "job_sort_formula"), FORMULA_JOB_SORT);
    check_formula(site, props_get(&site->server, "charge_formula"), FORMULA_CHARGE);
    vec_each(queue, &site->queues)
        check_formula(site, props_get(&queue->attributes, "charge_formula"), FORMULA_CHARGE);
}

static void check_sort_keys(const struct site *site)
{
    AUTO_STRINGS strings keys = text_split(props_get(&site->sched, "node_sort_key"), ',');
    struct node_sort_key key;
    vec_each(text, &keys)
        if (node_sort_key_parse(*text, &key) && !site_offers(site, key.resource))
            die("node_sort_key: no node has %s", key.resource);
}

static void check_group_keys(const struct site *site, const props *attributes)
{
    AUTO_STRINGS strings keys = text_split(props_get(attributes, "node_group_key"), ',');
    vec_each(key, &keys) {
        if (!site_offers(site, *key))
            die("node_group_key: no node has %s", *key);
        enum value_type type = resource_find(&site->resources, *key)->type;
        if (type != TYPE_STRING && type != TYPE_STRING_ARRAY)
            die("node_group_key: %s is not a string", *key);
    }
}

static void check_job_sort_keys(const struct site *site)
{
    AUTO_STRINGS strings keys = text_split(props_get(&site->sched, "job_sort_key"), ',');
    struct job_sort_key key;
    vec_each(text, &keys) {
        if (!job_sort_key_parse(*text, &key) || key.by != SORT_BY_RESOURCE)
            continue;
        const struct resource *resource = resource_find(&site->resources, key.resource);
        if (!resource || !value_type_is_numeric(resource->type))
            die("job_sort_key: %s is not an amount that jobs ask for", key.resource);
    }
}

static void check_fairshare(const struct site *site)
{
    AUTO_FREE char *name = site_share_measure(site);
    AUTO_SHARE_TREE struct share_tree tree = {0};
    struct error err;
    if (text_equal(name, SHARE_BY_CPU_TIME))
        die("fairshare_usage_res: cput is not simulated");
    if (share_measure_is_resource(name) &&
        (!site_offers(site, name) ||
         !resource_is_consumable(resource_find(&site->resources, name))))
        die("fairshare_resource: %s is not an amount that these nodes have", name);
    if (!share_tree_read(site_sched_value(site, "fairshare_shares"), &tree, &err))
        die("%s", err.text);
}

void site_set_policy(struct site *site, const struct trace *trace, const strings *settings)
{
    add_queues(site, trace);
    vec_each(text, settings)
        apply(site, *text);
    if (site->scavenging)
        add_scavenger_queue(site);
    check_formulas(site);
    check_sort_keys(site);
    check_job_sort_keys(site);
    check_group_keys(site, &site->server);
    vec_each(queue, &site->queues)
        check_group_keys(site, &queue->attributes);
    check_fairshare(site);
}
