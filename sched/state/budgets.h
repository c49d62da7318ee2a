/* What each project has left, less what the starts that were proposed will reserve. A budget stops
 * a member as a limit on its project does. Only the server gives anything back to one. */
#pragma once

#include "common/pbs/credit.h"
#include "sched/state/mirror.h"

void budgets_init(struct mirror *mirror);
void budgets_free(struct mirror *mirror);

/* The server's `budget`. */
void budget_put(struct mirror *mirror, const wire_value *message);

/* The order is filed by costs. So these two make the cluster stale if those have changed: with the
 * attributes of the server or a queue, or with the nodes. */
void budgets_follow_settings(struct mirror *mirror, const props *old, const props *attributes);
void budgets_follow_nodes(struct mirror *mirror);

/* For a new arrangement of the cluster, while the order is empty. */
void budgets_rearrange(struct mirror *mirror);

bool budgets_are_on(const struct mirror *mirror);

/* Less than nothing for a project that was never granted any, which cannot pay even 0. */
int64_t budget_left(const struct mirror *mirror, const char *project);

/* Of an hour, or UNPAYABLE with budgets off. `charge` is what its whole nodes have, or empty. */
int64_t budget_price(const struct mirror *mirror, const struct shape *shape, const props *charge);

/* Whether the member's project can pay for its shortest run. `charge` is what its whole nodes have,
 * or else its shape's own resources. */
bool budget_admits(const struct mirror *mirror, const struct member *member, const props *charge,
                   struct limit_breach *breach);

/* The same if `kept` is not for the member. Budgets are on. */
bool budget_admits_beside(const struct mirror *mirror, const struct member *member,
                          const props *charge, int64_t kept, struct limit_breach *breach);

/* Whether its start would leave too little for the top jobs of its project. */
bool budget_crowds_top_job(const struct mirror *mirror, const struct member *member,
                           struct limit_breach *breach);

/* Cuts an offer that shrinks to fit to the time that can be paid for. `charge` is what its whole
 * nodes have, or empty. */
void budget_shorten(const struct mirror *mirror, struct offer *offer, const props *charge);

/* Counts a start that was proposed in, or out with a `sign` of -1, until budgets_drop_proposals. */
void budget_count_proposal(struct mirror *mirror, const struct run *proposal, int sign);
void budgets_drop_proposals(struct mirror *mirror);

/* Tells the server the price of the start that is about to be proposed, if that takes a formula. */
void budget_quote(const struct mirror *mirror, const struct shape *shape, const props *charge,
                  struct writer *out);
