#include "tests/simulation/site.h"

#include "common/proto/requests.h"

/* What qmgr is told. Every job fits these limits by itself. */
static const struct step {
    enum feature feature; /* FEATURE_COUNT for every seed */
    const char *verb, *kind, *name;
    const char *settings; /* NAME=VALUE, with spaces between them */
} steps[] = {
    {FEATURE_COUNT, "create", "node", "a", NULL},
    {FEATURE_COUNT, "create", "node", "b", NULL},
    {FEATURE_COUNT, "create", "node", "c", NULL},
    {FEATURE_RUN_LIMITS, "set", "server", "",
     "eligible_time_enable=True max_run=[p:PBS_GENERIC=3] resources_available.mem=8gb"},
    {FEATURE_RUN_LIMITS, "set", "queue", "workq",
     "max_run_res.ncpus=[o:PBS_ALL=8] max_run_res_soft.ncpus=[p:PBS_GENERIC=2]"},
    {FEATURE_ROUTING, "set", "server", "", "max_queued=[p:PBS_GENERIC=12]"},
    {FEATURE_ROUTING, "set", "queue", "workq",
     "max_queued=[o:PBS_ALL=6] queued_jobs_threshold_res.ncpus=[o:PBS_ALL=40]"},
    {FEATURE_ROUTING, "create", "queue", "small",
     "queue_type=Execution enabled=True started=True resources_max.ncpus=2 "
     "max_queued=[o:PBS_ALL=4] max_run=[o:PBS_ALL=2]"},
    {FEATURE_ROUTING, "create", "queue", ROUTING_QUEUE,
     "queue_type=Route route_destinations=small,workq enabled=True started=True"},
    {FEATURE_PREEMPTION, "create", "queue", EXPRESS_QUEUE,
     "queue_type=Execution enabled=True started=True Priority=200"},
    {FEATURE_PREEMPTION, "create", "queue", SCAVENGER_QUEUE,
     "queue_type=Execution enabled=True started=True preemptible=True kill_delay=2"},
    {FEATURE_PREEMPTION, "set", "sched", "", "preemptive_sched=True preempt_order=SRD"},
    {FEATURE_BUDGETS, "set", "server", "", "budgets=true"},
    {FEATURE_LEASES, "set", "server", "", "node_lease=5"},
    {FEATURE_HOOKS, "create", "hook", HOOK_NAME, "event=queuejob,modifyjob,runjob,jobobit"},
};

static bool features[FEATURE_COUNT + 1];
static size_t next_step;
static bool has_script;

void site_begin(void)
{
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
        features[feature] = one_in(3);
    features[FEATURE_COUNT] = true;
}

bool site_has(enum feature feature)
{
    return features[feature];
}

bool site_withdraws_starts(void)
{
    return site_has(FEATURE_HOOKS) || site_has(FEATURE_PREEMPTION);
}

bool site_is_set_up(void)
{
    return next_step == COUNT_OF(steps);
}

bool site_lacks_script(void)
{
    return site_has(FEATURE_HOOKS) && !has_script;
}

void site_note_script(void)
{
    has_script = true;
}

static void put_step(struct writer *out, const struct step *step)
{
    AUTO_STRINGS strings settings = step->settings ? text_split(step->settings, ' ') : (strings){0};
    PUT_FIELDS(out, config_change_request, {step->verb, step->kind, step->name, NULL});
    put_list(out, KEY(config_change_request, changes));
    vec_each(setting, &settings) {
        AUTO_FREE char *name = xmemdup(*setting, strcspn(*setting, "="));
        PUT_PART(out, NULL, attribute_change, {.name = name, .value = *setting + strlen(name) + 1});
    }
    put_end(out);
}

void site_put_next_step(struct writer *out)
{
    put_step(out, &steps[next_step++]);
    while (!site_is_set_up() && !site_has(steps[next_step].feature))
        next_step++;
}

void site_put_idle_change(struct writer *out)
{
    static const char *const limits[] = {"max_run_res.mem", "max_queued_res.mem"};
    if (site_has(FEATURE_PREEMPTION) && one_in(2)) {
        put_step(out, &(struct step){FEATURE_COUNT, "set", "queue", SCAVENGER_QUEUE,
                                     one_in(3) ? "preemptible=False" : "preemptible=True"});
        return;
    }
    bool of_server = one_in(2);
    AUTO_FREE char *setting =
        xasprintf("%s=[u:PBS_GENERIC=%dtb]", any_of(limits), 1 + (int)roll(9));
    put_step(out, &(struct step){FEATURE_COUNT, "set", of_server ? "server" : "queue",
                                 of_server ? "" : "workq", setting});
}
