/* What the scheduler says. It only proposes: each plan is checked against the live state, and
 * gets an answer. */
#pragma once

#include "common/proto/plan_answer.h"
#include "server/model/vnode.h"

void scheduler_report(struct server *server, const struct message *message);

/* A start for which the scheduler has found a place. */
struct placed_start {
    struct job *job;
    int64_t index;
    struct member *member;
    wire_list nodes, victims;
    int64_t walltime; /* see shape_for_run */
    bool forced;      /* by qrun, which no limit binds */

    /* Of a forced start, for which PLAN_OVER_LIMIT means that it waits for its price, or is unpaid.
     */
    struct request *request;
    struct error *unpaid;
};

/* Orders it, or has it wait for its victims. After a refusal, nothing has changed. */
enum plan_answer start_as_placed(struct server *server, const struct placed_start *start);
