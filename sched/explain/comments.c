#include "sched/explain/comments.h"

#include "common/base/intern.h"
#include "sched/cluster/no_fit.h"
#include "sched/policy/choice.h"
#include "sched/policy/pass.h"
#include "sched/state/bookings.h"
#include "sched/state/readings.h"
#include "sched/state/run_limits.h"

#define CONFLICT NOT_RUNNING "Job would conflict with reservation or top job"

/* An explanation may visit every node. */
enum {
    VISITS_FOR_A_SHAPE = 200,
    VISITS_PER_PASS = 50000,
    MOST_FOR_A_QUESTION = 2000,
    WORK_FOR_A_SHAPE = 4000, /* in the units of expr_work */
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
    if (shape->cache->overcharged_in == mirror->passes)
        return overcharge_reason(shape->cache->overcharge);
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
    if (!pools_suffice_now(mirror, shape, &breach) &&
        fit_cache_feasibility(fit, mirror->idle) != INFEASIBLE) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        return xasprintf("%s%s", breach.wanted > breach.limit ? NEVER_RUNS : NOT_RUNNING, phrase);
    }
    if (!readings_admit(mirror, shape, &breach) &&
        fit_cache_feasibility(fit, mirror->idle) != INFEASIBLE) {
        AUTO_FREE char *phrase = limit_breach_phrase(&breach);
        return xasprintf(NOT_RUNNING "%s", phrase);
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

/* Each shape once after a pass. Gives how many it explained, which is at most `most`. */
static size_t explain_job(struct mirror *mirror, const struct candidate *job, bool again,
                          size_t most, struct writer *out)
{
    size_t count = 0;
    member_each(member, job) {
        uint64_t last = member->shape->explained_in;
        if (count == most || !member->lane || (again ? last == mirror->passes : last > 0))
            continue;
        member->shape->explained_in = mirror->passes;
        send_comment(mirror, member, out);
        count++;
    }
    return count;
}

void run_pass_with_comments(struct mirror *mirror, struct writer *out)
{
    size_t most = 1 + VISITS_PER_PASS / (mirror->cluster.size + VISITS_FOR_A_SHAPE), left = most;
    run_pass(mirror, out, explain_passed_over, &(struct comments){mirror, out, most});
    if (!is_scheduling(mirror) || !mirror->candidates)
        return;
    const UT_hash_table *table = mirror->candidates->hh.tbl;
    const struct candidate *job = ELMT_FROM_HH(table, table->tail);
    for (size_t i = 0; job && i < most; i++, job = job->hh.prev)
        left -= explain_job(mirror, job, table->num_items <= most, left, out);
}

void write_comments(struct mirror *mirror, const wire_value *question, struct writer *out)
{
    struct explain_call call = READ(explain_call, question);
    bool may =
        is_scheduling(mirror) && filter_budget_allows_question(&mirror->budget, call.call.payer);
    size_t left = may ? MOST_FOR_A_QUESTION : 0, before = left;
    wire_each(number, as_list(call.jobs)) {
        const struct candidate *job =
            candidate_find(mirror->candidates, (struct job_key){as_int(number, 0), -1});
        left -= job ? explain_job(mirror, job, true, left, out) : 0;
    }
    filter_budget_charge(&mirror->budget, call.call.payer,
                         (before - left) * (WORK_FOR_A_SHAPE + mirror->cluster.size));
}
