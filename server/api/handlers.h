/* The handlers of requests, a line for each file. server/request/request.h says how one is run. */
#pragma once

#include "common/proto/requests.h"
#include "server/request/request.h"

/* Gets only a request that has passed its check. False, with `err`, if it fails as a whole. */
typedef bool request_handler(struct request *request, struct error *err);

request_handler handle_alter;
request_handler handle_budget_status, handle_budget_grant, handle_budget_revoke,
    handle_budget_users;
request_handler handle_config_change, handle_config_batch;
request_handler handle_config_list;
request_handler handle_hold, handle_release, handle_delete, handle_order;
request_handler handle_fairshare_status, handle_fairshare_set;
request_handler handle_files;
request_handler handle_run;
request_handler handle_ping, handle_health, handle_metrics;
request_handler handle_hook_import, handle_hook_export;
request_handler handle_wait, handle_peek, handle_trace, handle_accounting, handle_runs;
request_handler handle_invite, handle_node_dead, handle_node_filter;
request_handler handle_reservation_status, handle_reservation_delete;
request_handler handle_reserve;
request_handler handle_signal, handle_message, handle_rerun;
request_handler handle_status;
request_handler handle_submit, handle_hook_try, handle_next_id;
request_handler handle_task_nodes, handle_task, handle_attach, handle_terminal;
