#include "sched/explain/comments.h"

#include <sys/param.h>

#include "common/base/intern.h"
#include "sched/cluster/no_fit.h"
#include "sched/policy/choice.h"
#include "sched/policy/pass.h"
#include "sched/state/bookings.h"
#include "sched/state/run_limits.h"

#define CONFLICT NOT_RUNNING "Job would conflict with reservation or top job"

/* An explanation may visit every node. */
enum {
    VISITS_FOR_A_SHAPE = 200,
    VISITS_PER_PASS = 50000,
};

/* For one pass. */
struct comments {
    struct mirror *mirror;
    struct writer *out;
    size_t left; /* of the shapes that it can afford to explain */
};

/* Other users' jobs may have the same shape, so it names nobody. */
static char *overcharge_reason(struct limit_breach breach)
{
    breach.generic = true;
    AUTO_FREE char *phrase = limit_breach_phrase(&breach);
    return xasprintf(NOT_RUNNING "%s, as it takes whole nodes", phrase);
}

/* For a member that has room on the nodes. The server words a run limit itself. */
static char *reason_in_policy(struct mirror *mirror, const struct member *member)
{
    const struct shape *shape = member->shape;
    struct limit_breach breach;
    if (!run_limits_admit(mirror, member, &breach))
        return NULL;
    if (would_crowd_top_job(mirror, member, &breach))
        return xstrdup(CONFLICT);
    struct offer offer = {0};
    bool fits = offer_now(mirror, member, &offer);
    vec_free(&offer.nodes);
    if (fits)
        return NULL;
    if (shape->overcharged_in == mirror->passes)
        return overcharge_reason(shape->overcharge);
    return xstrdup(shape->reservation ? NOT_RUNNING
                       "Not enough free nodes available in the reservation"
                                      : CONFLICT);
}

/* NULL if nothing is known to be in its way. */
static char *reason_for(struct mirror *mirror, const struct member *member)
{
    struct shape *shape = member->shape;
    struct limit_breach breach;
    if (!shape->queue->started)
        return xstrdup(NOT_RUNNING "Queue not started.");
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    if (!draws_fit(&shape->draws, span_needed(mirror->now, 1), mirror->now, &breach) &&
        fit_cache_feasibility(fit, mirror->idle) != INFEASIBLE) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        return xasprintf("%s%s", breach.wanted > breach.limit ? NEVER_RUNS : NOT_RUNNING, phrase);
    }
    node_list nodes = {0};
    bool has_room = fit_cache_place(fit, &nodes);
    vec_free(&nodes);
    if (has_room)
        return reason_in_policy(mirror, member);
    /* The nodes that it keeps off will be tried again. */
    if (shape->avoid && fit_cache_feasibility(fit, mirror->idle) == INFEASIBLE)
        return xstrdup(NOT_RUNNING "Not enough free nodes available");
    return no_fit_comment(fit, mirror->idle);
}

/* A job is not in its own way. */
static void send_comment(struct mirror *mirror, const struct member *member, struct writer *out)
{
    struct top_job *own = top_jobs_find(&mirror->top_jobs, member->candidate->key);
    bool lifts = own && own->booking.laid && member->candidate->member_count > 1;
    if (lifts)
        calendar_lift(mirror->calendar, &own->booking);
    AUTO_FREE char *reason = reason_for(mirror, member);
    if (lifts)
        calendar_lay(mirror->calendar, &own->booking);
    if (!reason || text_equal(reason, member->shape->reason))
        return;
    intern_assign(&member->shape->reason, reason);
    PUT_MESSAGE(out, reason_report, {member->shape->id, reason});
}

/* The server keeps what precedes a start as why the earlier members went. */
static void explain_passed_over(void *context, const struct member *member)
{
    struct comments *comments = context;
    if (comments->left || !member->shape->reason)
        send_comment(comments->mirror, member, comments->out);
    comments->left -= comments->left > 0;
}

void run_pass_with_comments(struct mirror *mirror, struct writer *out)
{
    struct order *order = &mirror->order;
    size_t most = 1 + VISITS_PER_PASS / (mirror->cluster.size + VISITS_FOR_A_SHAPE);
    run_pass(mirror, out, explain_passed_over, &(struct comments){mirror, out, most});
    if (!is_scheduling(mirror))
        return;
    size_t count = order->waiting_count <= most ? most : MIN(most, order->new_count);
    for (const struct shape *shape = order->waiting; shape && count--; shape = shape->next)
        send_comment(mirror, shape->lanes->leaf.head, out);
    order->new_count = 0;
}
