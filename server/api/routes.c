#include "server/api/routes.h"

#include "common/pbs/id_limits.h"
#include "server/api/alter.h"
#include "server/api/config_change.h"
#include "server/api/config_list.h"
#include "server/api/control.h"
#include "server/api/fairshare.h"
#include "server/api/files.h"
#include "server/api/follow.h"
#include "server/api/force_run.h"
#include "server/api/health.h"
#include "server/api/hook_contents.h"
#include "server/api/inspect.h"
#include "server/api/nodes.h"
#include "server/api/reservation_view.h"
#include "server/api/reserve.h"
#include "server/api/run_control.h"
#include "server/api/status.h"
#include "server/api/submit.h"
#include "server/api/tasks.h"
#include "server/api/why.h"

/* Its token does the work. As the latest attempt under that, it gets the stored reply if there is
 * one, and otherwise takes the place of the request. */
static bool handle_withdraw(UNUSED struct request *request, UNUSED struct error *err)
{
    return true;
}

static const struct route routes[] = {
    {"job.submit", ROLE_ANYONE, handle_submit, ROUTE_CHANGES, 0},
    {"hook.try", ROLE_ANYONE, handle_hook_try, ROUTE_READS, 0},
    {"job.status", ROLE_ANYONE, handle_status, ROUTE_READS, 0},
    {"job.delete", ROLE_ANYONE, handle_delete, ROUTE_CHANGES, MAX_IDS},
    {"job.hold", ROLE_ANYONE, handle_hold, ROUTE_CHANGES, MAX_IDS},
    {"job.release", ROLE_ANYONE, handle_release, ROUTE_CHANGES, MAX_IDS},
    {"job.alter", ROLE_ANYONE, handle_alter, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {"job.move", ROLE_ANYONE, handle_alter, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {"job.order", ROLE_ANYONE, handle_order, ROUTE_CHANGES, 0},
    {"job.signal", ROLE_ANYONE, handle_signal, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {"job.message", ROLE_ANYONE, handle_message, ROUTE_CHANGES, MAX_COSTLY_IDS},
    {"job.wait", ROLE_ANYONE, handle_wait, ROUTE_READS, 0},
    {"job.peek", ROLE_ANYONE, handle_peek, ROUTE_READS, 0},
    {"job.trace", ROLE_ANYONE, handle_trace, ROUTE_READS, 0},
    {"accounting.list", ROLE_ANYONE, handle_accounting, ROUTE_READS, 0},
    {"event.follow", ROLE_ANYONE, handle_follow, ROUTE_READS, 0},
    {"job.terminal", ROLE_ANYONE, handle_terminal, ROUTE_READS, 0},
    {"run.files", ROLE_ANYONE, handle_files, ROUTE_READS, 0},
    {"task.nodes", ROLE_ANYONE, handle_task_nodes, ROUTE_READS, 0},
    {"task.start", ROLE_ANYONE, handle_task, ROUTE_READS, 0},
    /* These two refuse a user job by job, as PBS does. */
    {"job.rerun", ROLE_ANYONE, handle_rerun, ROUTE_CHANGES, MAX_IDS},
    {"job.run", ROLE_ANYONE, handle_run, ROUTE_CHANGES, 0},
    {"job.why", ROLE_ANYONE, handle_why, ROUTE_READS, 0},
    {"reservation.submit", ROLE_ANYONE, handle_reserve, ROUTE_CHANGES, 0},
    {"reservation.status", ROLE_ANYONE, handle_reservation_status, ROUTE_READS, 0},
    {"reservation.delete", ROLE_ANYONE, handle_reservation_delete, ROUTE_CHANGES, 0},
    {"fairshare.status", ROLE_ANYONE, handle_fairshare_status, ROUTE_READS, 0},
    {"fairshare.set", ROLE_MANAGER, handle_fairshare_set, ROUTE_CHANGES, 0},
    {"config.list", ROLE_ANYONE, handle_config_list, ROUTE_READS, 0},
    /* These three tell who may touch a hook. Any other change takes an operator. */
    {"config.change", ROLE_ANYONE, handle_config_change, ROUTE_CHANGES, 0},
    {"hook.import", ROLE_ANYONE, handle_hook_import, ROUTE_CHANGES, 0},
    {"hook.export", ROLE_ANYONE, handle_hook_export, ROUTE_READS, 0},
    {"node.filter", ROLE_ANYONE, handle_node_filter, ROUTE_READS, 0},
    {"node.dead", ROLE_OPERATOR, handle_node_dead, ROUTE_CHANGES, 0},
    {"host.invite", ROLE_MANAGER, handle_invite, ROUTE_CHANGES, 0},
    {"request.withdraw", ROLE_ANYONE, handle_withdraw, ROUTE_CHANGES, 0},
    {"server.ping", ROLE_ANYONE, handle_ping, ROUTE_READS, 0},
    {"server.health", ROLE_ANYONE, handle_health, ROUTE_READS, 0},
    {"server.metrics", ROLE_ANYONE, handle_metrics, ROUTE_READS, 0},
    {"server.next_id", ROLE_MANAGER, handle_next_id, ROUTE_CHANGES, 0},
};

const struct route *route_find(const char *op)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].op, op) == 0)
            return &routes[i];
    return NULL;
}
