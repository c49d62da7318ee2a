/* The handlers of commands' requests, by the file that has them. routes.c says who may send each.
 */
#pragma once

#include "server/request.h"

/* submit.c */
bool handle_submit(struct request *request, struct error *err);
bool handle_hook_try(struct request *request, struct error *err);
bool handle_next_id(struct request *request, struct error *err);

/* alter.c */
bool handle_alter(struct request *request, struct error *err);

/* control.c */
bool handle_hold(struct request *request, struct error *err);
bool handle_release(struct request *request, struct error *err);
bool handle_delete(struct request *request, struct error *err);
bool handle_order(struct request *request, struct error *err);

/* run_control.c */
bool handle_signal(struct request *request, struct error *err);
bool handle_message(struct request *request, struct error *err);
bool handle_rerun(struct request *request, struct error *err);

/* force_run.c */
bool handle_run(struct request *request, struct error *err);

/* status.c */
bool handle_status(struct request *request, struct error *err);

/* inspect.c */
bool handle_wait(struct request *request, struct error *err);
bool handle_peek(struct request *request, struct error *err);
bool handle_trace(struct request *request, struct error *err);

/* accounting_pages.c */
bool handle_accounting(struct request *request, struct error *err);

/* tasks.c */
bool handle_task_nodes(struct request *request, struct error *err);
bool handle_task(struct request *request, struct error *err);
bool handle_terminal(struct request *request, struct error *err);

/* why.c */
bool handle_why(struct request *request, struct error *err);

/* reserve.c */
bool handle_reserve(struct request *request, struct error *err);

/* reservation_view.c */
bool handle_reservation_status(struct request *request, struct error *err);
bool handle_reservation_delete(struct request *request, struct error *err);

/* shares.c */
bool handle_fairshare_status(struct request *request, struct error *err);
bool handle_fairshare_set(struct request *request, struct error *err);

/* health.c */
bool handle_ping(struct request *request, struct error *err);
bool handle_health(struct request *request, struct error *err);

/* metrics.c */
bool handle_metrics(struct request *request, struct error *err);

/* config_change.c */
bool handle_config_change(struct request *request, struct error *err);

/* hooks/contents.c */
bool handle_hook_import(struct request *request, struct error *err);
bool handle_hook_export(struct request *request, struct error *err);

/* config_list.c */
bool handle_config_list(struct request *request, struct error *err);
bool handle_node_filter(struct request *request, struct error *err);
