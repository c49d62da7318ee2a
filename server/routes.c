/* Every request, and the least role that may send it. Whose job it may touch is for its handler. */
#include "server/files.h"
#include "server/handlers.h"
#include "server/hosts.h"
#include "server/silence.h"

static const struct route routes[] = {
    {"job.submit", ROLE_ANYONE, handle_submit},
    {"hook.try", ROLE_ANYONE, handle_hook_try},
    {"job.status", ROLE_ANYONE, handle_status},
    {"job.delete", ROLE_ANYONE, handle_delete},
    {"job.hold", ROLE_ANYONE, handle_hold},
    {"job.release", ROLE_ANYONE, handle_release},
    {"job.alter", ROLE_ANYONE, handle_alter},
    {"job.move", ROLE_ANYONE, handle_alter},
    {"job.order", ROLE_ANYONE, handle_order},
    {"job.signal", ROLE_ANYONE, handle_signal},
    {"job.message", ROLE_ANYONE, handle_message},
    {"job.wait", ROLE_ANYONE, handle_wait},
    {"job.peek", ROLE_ANYONE, handle_peek},
    {"job.trace", ROLE_ANYONE, handle_trace},
    {"accounting.list", ROLE_ANYONE, handle_accounting},
    {"job.terminal", ROLE_ANYONE, handle_terminal},
    {"run.files", ROLE_ANYONE, handle_files},
    {"task.nodes", ROLE_ANYONE, handle_task_nodes},
    {"task.start", ROLE_ANYONE, handle_task},
    /* These two refuse a user job by job, as PBS does. */
    {"job.rerun", ROLE_ANYONE, handle_rerun},
    {"job.run", ROLE_ANYONE, handle_run},
    {"job.why", ROLE_ANYONE, handle_why},
    {"reservation.submit", ROLE_ANYONE, handle_reserve},
    {"reservation.status", ROLE_ANYONE, handle_reservation_status},
    {"reservation.delete", ROLE_ANYONE, handle_reservation_delete},
    {"fairshare.status", ROLE_ANYONE, handle_fairshare_status},
    {"fairshare.set", ROLE_MANAGER, handle_fairshare_set},
    {"config.list", ROLE_ANYONE, handle_config_list},
    /* These three tell who may touch a hook. Any other change takes an operator. */
    {"config.change", ROLE_ANYONE, handle_config_change},
    {"hook.import", ROLE_ANYONE, handle_hook_import},
    {"hook.export", ROLE_ANYONE, handle_hook_export},
    {"node.filter", ROLE_ANYONE, handle_node_filter},
    {"node.dead", ROLE_OPERATOR, handle_node_dead},
    {"host.invite", ROLE_MANAGER, handle_invite},
    {"server.ping", ROLE_ANYONE, handle_ping},
    {"server.health", ROLE_ANYONE, handle_health},
    {"server.metrics", ROLE_ANYONE, handle_metrics},
    {"server.next_id", ROLE_MANAGER, handle_next_id},
};

const struct route *route_find(const char *op)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (strcmp(routes[i].op, op) == 0)
            return &routes[i];
    return NULL;
}
