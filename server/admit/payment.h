/* Whether a job's project can pay for it: as it is submitted or changed, and as it starts. With
 * budgets off, everything passes. */
#pragma once

#include "common/pbs/credit.h"
#include "server/admit/admission.h"
#include "server/model/vnode.h"

/* From the worst to the best. */
enum payability {
    PAYER_LACKS_GRANT,
    PAYER_EXCLUDES_OWNER,
    PAYER_LACKS_WALLTIME,
    PAYER_LACKS_PRICE,
    PAYER_CANNOT_PAY, /* unless it gets another grant */
    PAYER_MUST_WAIT,
    PAYER_UNDECIDED, /* its queue or its price is not known yet */
    PAYER_CAN_PAY,
};

/* It holds until the next change to the server. */
struct payment {
    enum payability verdict;
    const struct job *job;
    const char *fault;
    int64_t price, cost; /* UNPAYABLE if it has none. Whole nodes may cost more */
    int64_t from;        /* for PAYER_MUST_WAIT: when a later grant begins that it needs, or 0 */
    bool placed;         /* the price is that of certain whole nodes */
};

/* For a member of this shape that waits. */
struct payment payment_for(struct server *server, const struct job *job, struct shape *shape);

/* What is in the way, as a clause, or NULL. The caller frees it. */
char *payment_obstacle(const struct server *server, const struct payment *payment);

/* Takes the price of the whole nodes that the scheduler expects it to get. The verdict stays. */
void payment_reprice(struct payment *payment, const struct shape *shape, int64_t price);

/* These two add a sentence, if there is one: on what is in the way, and on the price. */
void payment_explain(const struct server *server, const struct payment *payment, strings *lines);
void payment_quote(const struct payment *payment, const struct shape *shape, bool may_take_whole,
                   strings *lines);

/* Has the prices of the jobs' members worked out, for payment_for. The request may wait. With
 * `briefly`, that is only for a moment. */
void payments_prepare(struct request *request, const struct job *const *jobs, size_t count,
                      bool briefly);

/* For admitted drafts. They are added to the job's members, or replace `changed`, or with
 * `all_changed` every one. False also while the request waits. */
bool payment_admit(struct request *request, const struct job *job, const draft_list *drafts,
                   const struct member *changed, bool all_changed, struct error *err);

/* For a start as run_order would make it. Its price must be known. */
bool payment_allows_start(struct server *server, const struct job *job, struct shape *shape,
                          struct vnode *const *vnodes, int64_t walltime, struct error *err);

/* The same for a start that a request forces. False also while that waits for the price. */
bool payment_allows_forced_start(struct request *request, const struct job *job,
                                 struct shape *shape, struct vnode *const *vnodes,
                                 struct error *err);

/* Whether a run that is under way can be paid for with the walltime of this shape. */
bool payment_allows_walltime(const struct server *server, const struct run *run,
                             const struct shape *shape, struct error *err);

/* Whether a run keeps its price and its payer, and can be paid for, with these changes to its job's
 * attributes and to its resources. */
bool payment_covers_change(const struct server *server, const struct run *run, const props *input,
                           const props *resources);
