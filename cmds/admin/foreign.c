#include "cmds/admin/foreign.h"

#include <fnmatch.h>

enum {
    SERVER = 1 << KIND_SERVER,
    SCHED = 1 << KIND_SCHED,
    QUEUE = 1 << KIND_QUEUE,
    NODE = 1 << KIND_NODE,
};

static const struct {
    unsigned kinds;
    const char *patterns; /* shell patterns, between blanks */
    const char *advice;
} foreign[] = {
    {SERVER, "node_fail_requeue",
     "a silent node's jobs are never started twice, so no timer requeues them; use node_lease, "
     "fence_command or pbsnodes --dead"},
    {SERVER | SCHED, "sched_cycle_length throughput_mode job_run_wait",
     "the scheduler wakes on every change, and needs no timer"},
    {SERVER | SCHED, "log_events sched_log sched_priv", "logging has no settings"},
    {SERVER | NODE, "pbs_license_* license license_*", "there are no licences"},
    {SERVER, "max_job_sequence_id",
     "job numbers never wrap; `quiver import --next-id` sets the next one"},
    {SERVER, "resend_term_delay", "a queue's kill_delay sets the time between TERM and KILL"},
    {SERVER, "default_qsub_arguments default_qdel_arguments",
     "use resources_default and default_chunk for defaults"},
    {NODE, "max_run* max_user_* max_group_*", "limits are set on the server and on queues"},
    {SERVER | NODE, "resv_* acl_resv_* reserve_retry_*",
     "the server's resv_enable and acl_resv_users say who may make reservations"},
    {SERVER | QUEUE | SCHED,
     "backfill_depth job_sort_formula clear_topjob_estimates_enable "
     "opt_backfill_fuzzy",
     "the server's job_sort_formula and backfill_depth set the order and the backfill"},
    {SERVER | SCHED, "by_queue",
     "queues go by their Priority; equal ones mix their jobs, or take turns under round_robin"},
    {SERVER | SCHED, "strict_ordering strict_fifo",
     "a job passes another only if it delays no top job; backfill_depth says how many those are"},
    {QUEUE | NODE | SCHED, "partition",
     "there is one scheduler; a node's queue attribute ties it to queues"},
    {QUEUE, "route_*", "route_destinations is the only setting for routing"},
    {SERVER | NODE, "max_concurrent_provision power* provision_enable current_aoe current_eoe",
     "nodes are not provisioned or powered by the server"},
    {SERVER, "python_* sync_mom_hookfiles_timeout", "the interpreter has no settings"},
    {SERVER, "rpp_* acl_host_moms_enable", "connections to nodes have no settings"},
    {NODE, "Port", "a node's agent connects to the server, and listens on no port"},
    {SERVER,
     "default_node node_pack job_requeue_timeout jobscript_max_size "
     "single_signon_password_enable cred_renew_* acl_krb_* elim_on_subjobs",
     "nothing takes its place"},
};

const char *foreign_advice(enum object_kind kind, const char *name)
{
    if (attribute_find(kind, name))
        return NULL;
    AUTO_FREE char *group = xmemdup(name, strcspn(name, "."));
    for (size_t i = 0; i < COUNT_OF(foreign); i++) {
        if (!(foreign[i].kinds & 1U << kind))
            continue;
        AUTO_STRINGS strings patterns = text_split(foreign[i].patterns, ' ');
        vec_each(pattern, &patterns)
            if (fnmatch(*pattern, group, FNM_CASEFOLD) == 0)
                return foreign[i].advice;
    }
    return NULL;
}

char *foreign_whereabouts(const char *name)
{
    for (enum object_kind kind = KIND_SERVER; kind <= KIND_NODE; kind++)
        if (attribute_find(kind, name))
            return xasprintf("it is a %s attribute", object_kind_name(kind));
    return xstrdup("`man quiver-attributes` lists them");
}

void foreign_refusal(enum object_kind kind, const char *name, struct error *err)
{
    const char *advice = foreign_advice(kind, name);
    error_set(err, E_UNDEFINED_ATTRIBUTE, error_phrase(E_UNDEFINED_ATTRIBUTE),
              " %.80s: Quiver has no such %s attribute", name, object_kind_name(kind));
    AUTO_FREE char *whereabouts = foreign_whereabouts(name);
    error_append(err, "; %s", advice ? advice : whereabouts);
}
