#include "server/api/routes.h"

#include "common/pbs/id_limits.h"
#include "common/proto/budgets.h"
#include "common/proto/events.h"
#include "common/proto/hosts.h"
#include "common/proto/recall.h"
#include "common/proto/services.h"
#include "server/api/follow.h"
#include "server/api/recall.h"
#include "server/api/why.h"

/* Its token does the work. As the latest attempt under that, it gets the stored reply if there is
 * one, and otherwise takes the place of the request. */
static bool handle_withdraw(UNUSED struct request *request, UNUSED struct error *err)
{
    return true;
}

const struct route routes[] = {
    {SCHEMA(submit_request), ROLE_ANYONE, handle_submit, ROUTE_CHANGES, 0},
    {SCHEMA(trial_request), ROLE_ANYONE, handle_hook_try, ROUTE_READS, 0},
    {SCHEMA(status_request), ROLE_ANYONE, handle_status, ROUTE_READS, 0},
    {SCHEMA(delete_request), ROLE_ANYONE, handle_delete, ROUTE_CHANGES, MAX_IDS},
    {SCHEMA(hold_request), ROLE_ANYONE, handle_hold, ROUTE_CHANGES, MAX_IDS},
    {SCHEMA(release_request), ROLE_ANYONE, handle_release, ROUTE_CHANGES, MAX_IDS},
    {SCHEMA(alter_request), ROLE_ANYONE, handle_alter, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {SCHEMA(move_request), ROLE_ANYONE, handle_alter, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {SCHEMA(swap_request), ROLE_ANYONE, handle_order, ROUTE_CHANGES, 0},
    {SCHEMA(signal_request), ROLE_ANYONE, handle_signal, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {SCHEMA(message_request), ROLE_ANYONE, handle_message, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {SCHEMA(wait_request), ROLE_ANYONE, handle_wait, ROUTE_READS, 0},
    {SCHEMA(peek_request), ROLE_ANYONE, handle_peek, ROUTE_READS, 0},
    {SCHEMA(script_request), ROLE_ANYONE, handle_script, ROUTE_READS, 0},
    {SCHEMA(recall_request), ROLE_ANYONE, handle_recall, ROUTE_READS, 0},
    {SCHEMA(trace_request), ROLE_ANYONE, handle_trace, ROUTE_READS, 0},
    {SCHEMA(accounting_request), ROLE_ANYONE, handle_accounting, ROUTE_READS, 0},
    {SCHEMA(runs_request), ROLE_ANYONE, handle_runs, ROUTE_READS, 0},
    {SCHEMA(follow_request), ROLE_ANYONE, handle_follow, ROUTE_READS, 0},
    {SCHEMA(terminal_request), ROLE_ANYONE, handle_terminal, ROUTE_READS, 0},
    {SCHEMA(attach_request), ROLE_ANYONE, handle_attach, ROUTE_READS, 0},
    {SCHEMA(files_request), ROLE_ANYONE, handle_files, ROUTE_READS, 0},
    {SCHEMA(task_nodes_request), ROLE_ANYONE, handle_task_nodes, ROUTE_READS, 0},
    {SCHEMA(task_request), ROLE_ANYONE, handle_task, ROUTE_READS, 0},
    /* These two refuse a user job by job, as PBS does. */
    {SCHEMA(rerun_request), ROLE_ANYONE, handle_rerun, ROUTE_CHANGES, MAX_IDS},
    {SCHEMA(force_run_request), ROLE_ANYONE, handle_run, ROUTE_CHANGES, 0},
    {SCHEMA(why_request), ROLE_ANYONE, handle_why, ROUTE_READS, 0},
    {SCHEMA(reserve_request), ROLE_ANYONE, handle_reserve, ROUTE_CHANGES, 0},
    {SCHEMA(reservations_request), ROLE_ANYONE, handle_reservation_status, ROUTE_READS, 0},
    {SCHEMA(unreserve_request), ROLE_ANYONE, handle_reservation_delete, ROUTE_CHANGES, 0},
    {SCHEMA(fairshare_request), ROLE_ANYONE, handle_fairshare_status, ROUTE_READS, 0},
    {SCHEMA(set_usage_request), ROLE_MANAGER, handle_fairshare_set, ROUTE_CHANGES, 0},
    {SCHEMA(budgets_request), ROLE_ANYONE, handle_budget_status, ROUTE_READS, 0},
    {SCHEMA(grant_request), ROLE_MANAGER, handle_budget_grant, ROUTE_CHANGES, 0},
    {SCHEMA(revoke_request), ROLE_MANAGER, handle_budget_revoke, ROUTE_CHANGES, 0},
    {SCHEMA(budget_users_request), ROLE_MANAGER, handle_budget_users, ROUTE_CHANGES, 0},
    {SCHEMA(config_list_request), ROLE_ANYONE, handle_config_list, ROUTE_READS, 0},
    /* These four tell who may touch a hook. Any other change takes an operator. */
    {SCHEMA(config_batch_request), ROLE_ANYONE, handle_config_batch, ROUTE_CHANGES, 0},
    {SCHEMA(config_change_request), ROLE_ANYONE, handle_config_change, ROUTE_CHANGES, 0},
    {SCHEMA(import_request), ROLE_ANYONE, handle_hook_import, ROUTE_CHANGES, 0},
    {SCHEMA(export_request), ROLE_ANYONE, handle_hook_export, ROUTE_READS, 0},
    {SCHEMA(filter_request), ROLE_ANYONE, handle_node_filter, ROUTE_READS, 0},
    {SCHEMA(node_dead_request), ROLE_OPERATOR, handle_node_dead, ROUTE_CHANGES, 0},
    {SCHEMA(host_invite), ROLE_MANAGER, handle_invite, ROUTE_CHANGES, 0},
    {SCHEMA(withdraw_request), ROLE_ANYONE, handle_withdraw, ROUTE_CHANGES, 0},
    {SCHEMA(ping_request), ROLE_ANYONE, handle_ping, ROUTE_READS, 0},
    {SCHEMA(health_request), ROLE_ANYONE, handle_health, ROUTE_READS, 0},
    {SCHEMA(metrics_request), ROLE_ANYONE, handle_metrics, ROUTE_READS, 0},
    {SCHEMA(next_id_request), ROLE_MANAGER, handle_next_id, ROUTE_CHANGES, 0},
    {0},
};

const struct route *route_find(const char *op)
{
    for (const struct route *route = routes; route->request; route++)
        if (strcmp(route->request->op, op) == 0)
            return route;
    return NULL;
}
