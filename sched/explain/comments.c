#include "sched/explain/comments.h"

#include "common/base/intern.h"
#include "sched/cluster/no_fit.h"
#include "sched/policy/pass.h"
#include "sched/state/bookings.h"

#define CONFLICT NOT_RUNNING "Job would conflict with reservation or top job"

/* An explanation visits every node, so on a large cluster the figures in one are let age. */
enum {
    VISITS_UNMETERED = 4096,
    VISITS_PER_SECOND = 1000000,
    VISITS_PER_PASS = 100000,
};

/* For one pass. */
struct comments {
    struct mirror *mirror;
    struct writer *out;
    size_t visits;
    uint64_t fresh_from; /* a reason with this stamp, or a later one, is up to date */
};

static bool reason_is_due(const struct comments *comments, const struct demand *demand)
{
    const struct mirror *mirror = comments->mirror;
    if (!demand->reason)
        return true;
    if (demand->reason_stamp >= comments->fresh_from || demand->fit->feasibility == INFEASIBLE)
        return false;
    size_t round = mirror->order.waiting_count * mirror->cluster.nodes.count;
    return round <= VISITS_UNMETERED ||
           (comments->visits < VISITS_PER_PASS &&
            llabs(mirror->now - demand->reason_time) > (int64_t)(round / VISITS_PER_SECOND));
}

static const char *reason_on_nodes(struct comments *comments, struct demand *demand)
{
    const struct mirror *mirror = comments->mirror;
    if (reason_is_due(comments, demand) && fit_cache_is_blocked(demand->fit)) {
        AUTO_FREE char *text = no_fit_comment(demand->fit, mirror->idle);
        intern_assign(&demand->reason, text);
        demand->reason_stamp = mirror->occupancy->stamp;
        demand->reason_time = mirror->now;
        comments->visits += mirror->cluster.nodes.count;
    }
    return demand->reason;
}

/* Other users' jobs may have the same shape, so it names nobody. */
static char *overcharge_reason(struct limit_breach breach)
{
    breach.generic = true;
    AUTO_FREE char *phrase = limit_breach_phrase(&breach);
    return xasprintf(NOT_RUNNING "%s, as it takes whole nodes", phrase);
}

/* NULL if nothing is known to be in its way. */
static const char *reason_for(struct comments *comments, struct shape *shape, char **scratch)
{
    struct mirror *mirror = comments->mirror;
    struct limit_breach breach;
    if (!shape->queue->started)
        return NOT_RUNNING "Queue not started.";
    const struct fit_cache *fit = shape_fit_cache(mirror, shape);
    if (fit->feasibility != INFEASIBLE &&
        !draws_fit(&shape->draws, span_needed(mirror->now, 1), mirror->now, &breach)) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        *scratch =
            xasprintf("%s%s", breach.wanted > breach.limit ? NEVER_RUNS : NOT_RUNNING, phrase);
        return *scratch;
    }
    /* The nodes that it keeps off will be tried again. */
    if (fit->blocked && shape->avoid &&
        fit_cache_feasibility(shape->demand->fit, mirror->idle) == INFEASIBLE)
        return NOT_RUNNING "Not enough free nodes available";
    if (fit->blocked)
        return reason_on_nodes(comments, shape->demand);
    if (shape->overcharged_in == mirror->passes)
        return *scratch = overcharge_reason(shape->overcharge);
    if (shape->refused_in == mirror->passes && shape->reservation)
        return NOT_RUNNING "Not enough free nodes available in the reservation";
    bool conflicts = shape->refused_in == mirror->passes || shape->yielded_in == mirror->passes;
    return conflicts ? CONFLICT : NULL;
}

static void send_comment(void *context, struct shape *shape)
{
    struct comments *comments = context;
    AUTO_FREE char *scratch = NULL;
    const char *reason = reason_for(comments, shape, &scratch);
    if (!reason || reason == shape->reason || text_equal(reason, shape->reason))
        return;
    intern_assign(&shape->reason, reason);
    PUT_MESSAGE(comments->out, reason_report, {shape->id, reason});
}

void run_pass_with_comments(struct mirror *mirror, struct writer *out)
{
    struct comments comments = {
        .mirror = mirror, .out = out, .fresh_from = mirror->occupancy->stamp};
    /* The server keeps those that precede a start as why the earlier members went. */
    run_pass(mirror, out, send_comment, &comments);
    comments.fresh_from = mirror->occupancy->stamp;
    if (is_scheduling(mirror))
        for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next)
            send_comment(&comments, shape);
}
