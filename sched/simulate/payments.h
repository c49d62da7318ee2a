/* The server's part in budgets: it prices runs, reserves and settles, and says what is left. */
#pragma once

#include "hooks/price.h"
#include "sched/simulate/core.h"
#include "sched/simulate/variants.h"

struct payments {
    const struct site *site;
    struct pricer pricer;
    struct payer *payers; /* none unless budgets are on */
};

/* Sends each project's grant. */
struct payments payments_create(const struct site *site, const struct trace *trace,
                                struct core *core);
void payments_free(struct payments *payments);

/* As whole_nodes_charge, for a start that the scheduler has just proposed. */
props payments_whole_nodes(const struct core *core, int64_t shape_id, const strings *names);

/* The price of an hour, which is the default one where the formula gives none. `charge` is the
 * run's Resource_List, with all of its whole nodes. */
int64_t payments_price(struct payments *payments, const struct trace_job *job, const props *charge);

void payments_reserve(struct payments *payments, struct core *core, const struct trace_job *job,
                      const struct way *way, const props *charge);

/* For a run that has ended, or was stopped, after so many seconds. */
void payments_settle(struct payments *payments, struct core *core, const struct trace_job *job,
                     const struct way *way, const props *charge, int64_t seconds);
