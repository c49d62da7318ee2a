/* Every request, and the least role that may send it. Whose job it may touch is for its handler. */
#include "common/id_limits.h"
#include "server/files.h"
#include "server/handlers.h"
#include "server/hosts.h"
#include "server/silence.h"

static const struct route routes[] = {
    {"job.submit", ROLE_ANYONE, handle_submit, 0},
    {"hook.try", ROLE_ANYONE, handle_hook_try, 0},
    {"job.status", ROLE_ANYONE, handle_status, 0},
    {"job.delete", ROLE_ANYONE, handle_delete, MAX_IDS},
    {"job.hold", ROLE_ANYONE, handle_hold, MAX_IDS},
    {"job.release", ROLE_ANYONE, handle_release, MAX_IDS},
    {"job.alter", ROLE_ANYONE, handle_alter, MAX_COSTLY_IDS},
    {"job.move", ROLE_ANYONE, handle_alter, MAX_COSTLY_IDS},
    {"job.order", ROLE_ANYONE, handle_order, 0},
    {"job.signal", ROLE_ANYONE, handle_signal, MAX_COSTLY_IDS},
    {"job.message", ROLE_ANYONE, handle_message, MAX_COSTLY_IDS},
    {"job.wait", ROLE_ANYONE, handle_wait, 0},
    {"job.peek", ROLE_ANYONE, handle_peek, 0},
    {"job.trace", ROLE_ANYONE, handle_trace, 0},
    {"accounting.list", ROLE_ANYONE, handle_accounting, 0},
    {"job.terminal", ROLE_ANYONE, handle_terminal, 0},
    {"run.files", ROLE_ANYONE, handle_files, 0},
    {"task.nodes", ROLE_ANYONE, handle_task_nodes, 0},
    {"task.start", ROLE_ANYONE, handle_task, 0},
    /* These two refuse a user job by job, as PBS does. */
    {"job.rerun", ROLE_ANYONE, handle_rerun, MAX_IDS},
    {"job.run", ROLE_ANYONE, handle_run, 0},
    {"job.why", ROLE_ANYONE, handle_why, 0},
    {"reservation.submit", ROLE_ANYONE, handle_reserve, 0},
    {"reservation.status", ROLE_ANYONE, handle_reservation_status, 0},
    {"reservation.delete", ROLE_ANYONE, handle_reservation_delete, 0},
    {"fairshare.status", ROLE_ANYONE, handle_fairshare_status, 0},
    {"fairshare.set", ROLE_MANAGER, handle_fairshare_set, 0},
    {"config.list", ROLE_ANYONE, handle_config_list, 0},
    /* These three tell who may touch a hook. Any other change takes an operator. */
    {"config.change", ROLE_ANYONE, handle_config_change, 0},
    {"hook.import", ROLE_ANYONE, handle_hook_import, 0},
    {"hook.export", ROLE_ANYONE, handle_hook_export, 0},
    {"node.filter", ROLE_ANYONE, handle_node_filter, 0},
    {"node.dead", ROLE_OPERATOR, handle_node_dead, 0},
    {"host.invite", ROLE_MANAGER, handle_invite, 0},
    {"server.ping", ROLE_ANYONE, handle_ping, 0},
    {"server.health", ROLE_ANYONE, handle_health, 0},
    {"server.metrics", ROLE_ANYONE, handle_metrics, 0},
    {"server.next_id", ROLE_MANAGER, handle_next_id, 0},
};

const struct route *route_find(const char *op)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].op, op) == 0)
            return &routes[i];
    return NULL;
}
