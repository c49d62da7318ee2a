/* The victims that the scheduler names: reading them, and checking a start that needs them gone. */
#pragma once

#include "common/proto/plan_answer.h"
#include "common/proto/scheduler.h"
#include "server/model/preemption.h"
#include "server/model/vnode.h"

/* Adds a list of `victim` to `victims`, which the caller frees. False if one cannot be stopped as
 * it says; the scheduler then hears anew of that run. `for_start` asks that their nodes be up. */
bool victims_read(struct server *server, wire_list listed, bool for_start, victim_runs *victims);

/* Adds the runs on these nodes' hosts that are leaving anyway. False if there are no more. */
bool victims_add_leaving(struct server *server, wire_list nodes, victim_runs *victims);

enum plan_answer victims_stop_planned(struct server *server, const struct stop_plan *plan);
