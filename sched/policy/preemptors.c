#include "sched/policy/preemptors.h"

#include "sched/policy/choice.h"
#include "sched/policy/shortlist.h"
#include "sched/state/priority.h"
#include "sched/state/readings.h"
#include "sched/state/run_limits.h"

enum {
    FAILED_WORK_PER_SECOND = 1000 * 1000 /* about a twentieth of the scheduler's time */
};

static void retry_by(struct preemption *preemption, int64_t time)
{
    if (time != END_OF_TIME && (!preemption->retry_at || time < preemption->retry_at))
        preemption->retry_at = time;
}

void preemptors_begin(struct preemptors *preemptors, struct mirror *mirror)
{
    struct preemption *preemption = mirror->preemption;
    *preemptors = (struct preemptors){.attempt.mirror = mirror};
    if (!preemption)
        return;
    int64_t seconds = llabs(mirror->now - preemption->debt_at);
    preemption->debt = seconds > preemption->debt / FAILED_WORK_PER_SECOND
                           ? 0
                           : preemption->debt - seconds * FAILED_WORK_PER_SECOND;
    preemption->debt_at = mirror->now;
    preemption->retries = preemption->debt < FAILED_WORK_PER_SECOND;
    preemption->retry_at =
        preemption->retries ? 0 : mirror->now + preemption->debt / FAILED_WORK_PER_SECOND;
}

void preemptors_end(struct preemptors *preemptors)
{
    attempt_free(&preemptors->attempt);
}

bool limit_binds_preemptor(struct mirror *mirror, const struct member *member,
                           const struct limit_breach *breach)
{
    return shape_may_preempt(member->shape) &&
           (breach_is_of_reading(breach) ||
            !lower_runs_count_against(mirror, member->shape->queue->best_rank, breach));
}

static bool can_start(struct preemptors *preemptors, const struct member *member)
{
    struct attempt *attempt = &preemptors->attempt;
    return member->lane && member_is_allowed(attempt->mirror, member) &&
           offer_now(attempt->mirror, member, &attempt->offer);
}

static bool shares_turn(const struct member *member, const struct member *first)
{
    return member >= first && member->lane && member->item.turn.rank == first->item.turn.rank &&
           turns_are_level(&member->item.turn, &first->item.turn);
}

/* Whether a member whose turn is to come will really start depends on the jobs in between. So it
 * gets that turn once, and the next pass knows that it could not. */
static bool awaits_later_member(struct preemptors *preemptors, const struct member *first)
{
    struct mirror *mirror = preemptors->attempt.mirror;
    struct candidate *job = first->candidate;
    if (job->deferred_in == (uint32_t)mirror->passes - 1 && job->deferred_in)
        return false;
    member_each(member, job) {
        if (member > first && !shares_turn(member, first) && can_start(preemptors, member)) {
            job->deferred_in = (uint32_t)mirror->passes;
            retry_by(mirror->preemption, mirror->now + 1);
            return true;
        }
    }
    return false;
}

static bool may_try(const struct preemptors *preemptors, const struct member *member)
{
    struct mirror *mirror = preemptors->attempt.mirror;
    struct limit_breach breach;
    return member->shape->queue->started && member_may_preempt(mirror, member) &&
           (!member->lane->rests || mirror->preemption->retries) &&
           (run_limits_admit(mirror, member, &breach) ||
            !limit_binds_preemptor(mirror, member, &breach));
}

static enum preempt_verdict try_member(struct preemptors *preemptors, struct member *member)
{
    struct attempt *attempt = &preemptors->attempt;
    struct mirror *mirror = attempt->mirror;
    struct preemption *preemption = mirror->preemption;
    bool tried = preemptors->attempts++ < preemption->most_attempts;
    attempt->member = member;
    enum attempt_result result = tried ? attempt_preemption(attempt) : ATTEMPT_OVER_LIMIT;
    if (tried && result != ATTEMPT_FITS) {
        preemption->debt += attempt->work;
        retry_by(preemption, attempt->change_at);
        if (attempt->spared_preemptor)
            return PREEMPTS_NOT_YET;
    }
    preemptors->refiled += order_rest(&mirror->order, member->lane, result != ATTEMPT_FITS);
    return result == ATTEMPT_FITS ? PREEMPTS : PREEMPTS_NOT;
}

static enum preempt_verdict weigh(struct preemptors *preemptors, struct member *first)
{
    member_each(member, first->candidate)
        if (shares_turn(member, first) && can_start(preemptors, member))
            return PREEMPTS_NOT;
    if (awaits_later_member(preemptors, first))
        return PREEMPTS_NOT_YET;
    enum preempt_verdict verdict = PREEMPTS_NOT;
    member_each(member, first->candidate) {
        if (!shares_turn(member, first) || !may_try(preemptors, member))
            continue;
        enum preempt_verdict own = try_member(preemptors, member);
        if (own == PREEMPTS)
            return own;
        verdict = member == first ? own : verdict;
    }
    return verdict;
}

enum preempt_verdict preemptors_weigh(struct preemptors *preemptors, struct member *first)
{
    struct mirror *mirror = preemptors->attempt.mirror;
    bool any = false;
    if (!mirror->preemption || first->shape->queue->preemptible || first->candidate->standby)
        return PREEMPTS_NOT;
    if (ranked_runs_follow(mirror))
        priority_outdate(mirror);
    member_each(member, first->candidate)
        any = any || (shares_turn(member, first) && may_try(preemptors, member));
    if (!any)
        return PREEMPTS_NOT;
    struct top_job *held = top_jobs_find(&mirror->top_jobs, first->candidate->key);
    if (held)
        calendar_lift(mirror->calendar, &held->booking);
    enum preempt_verdict verdict = weigh(preemptors, first);
    if (held)
        calendar_lay(mirror->calendar, &held->booking);
    return verdict;
}
