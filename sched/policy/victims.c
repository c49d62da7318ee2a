#include "sched/policy/victims.h"

#include "sched/policy/choice.h"
#include "sched/policy/displacement.h"
#include "sched/policy/fewest.h"
#include "sched/policy/shortlist.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

enum {
    WORK_FOR_AN_ATTEMPT = 200,
    WORK_FOR_A_STOP = 40,
};

struct trial {
    struct attempt *attempt;
    struct shortlist list;
    props charge; /* if it takes whole nodes: for those on which it would have room */
};

bool member_may_preempt(struct mirror *mirror, const struct member *member)
{
    return shape_may_preempt(member->shape) &&
           outranks_any_run(mirror, member->shape->queue->best_rank);
}

void attempt_list_victims(const struct attempt *attempt, victim_list *victims)
{
    vec_each(victim, &attempt->victims)
        vec_push(victims, *victim);
    vec_each(run, &attempt->scavengers)
        add_scavenger(victims, *run);
}

void attempt_free(struct attempt *attempt)
{
    vec_free(&attempt->scavengers);
    vec_free(&attempt->offer.nodes);
    vec_free(&attempt->victims);
}

/* Trying stops. */

/* Frees what the run's method would if `sign` is -1, and books that again if it is 1. */
static void count_victim(void *context, const struct run *run, int sign)
{
    struct attempt *attempt = ((struct trial *)context)->attempt;
    bool suspends = run->ranked->method == PREEMPT_SUSPEND;
    const char *released = run_releases(attempt->mirror->preemption, run);
    attempt->work += WORK_FOR_A_STOP;
    if (suspends && sign > 0)
        try_run_suspended(attempt->mirror, run, released, -1);
    bookings_try_run(attempt->mirror, run, sign);
    if (suspends && sign < 0)
        try_run_suspended(attempt->mirror, run, released, 1);
}

static bool fits(void *context)
{
    struct attempt *attempt = ((struct trial *)context)->attempt;
    struct mirror *mirror = attempt->mirror;
    const struct member *member = attempt->member;
    attempt->offer.member = member;
    attempt->offer.start = mirror->now;
    return attempt->by_qrun
               ? fit_cache_place(shape_fit_cache(mirror, member->shape), &attempt->offer.nodes)
               : member_is_allowed(mirror, member) && offer_now(mirror, member, &attempt->offer);
}

/* Listing. */

static const props *charge_of(const struct trial *trial)
{
    return trial->charge.count ? &trial->charge : &trial->attempt->member->shape->resources;
}

static bool find_breach(const struct trial *trial, const props *charge, struct limit_breach *breach)
{
    struct mirror *mirror = trial->attempt->mirror;
    const struct member *member = trial->attempt->member;
    draw_list draws = shape_draws(mirror, member->shape, charge);
    bool found = !run_limits_admit_charge(mirror, member, charge, breach) ||
                 would_crowd_top_job(mirror, member, breach) ||
                 !pools_admit_now(mirror, member->shape, charge, breach) ||
                 !draws_fit_guarded(&draws, span_needed(mirror->now, member->shape->shortest),
                                    shape_overrun(member->shape), mirror->now, breach);
    vec_free(&draws);
    return found;
}

static void count_listed(struct trial *trial, size_t first, size_t end, int sign)
{
    for (size_t i = first; i < end; i++) {
        struct ranked_run *ranked = trial->list.runs.items[i];
        ranked->method = shortlist_methods(&trial->list, ranked->counted.run).strongest;
        count_victim(trial, ranked->counted.run, sign);
    }
}

/* Lists runs until no limit or pool would be in the way of that charge. False if one stays. */
static bool list_for_limits(struct trial *trial, const props *charge)
{
    struct limit_breach *breach = &trial->attempt->breach;
    size_t freed = 0;
    bool clears = true;
    do {
        count_listed(trial, freed, trial->list.runs.count, -1);
        freed = trial->list.runs.count;
    } while (find_breach(trial, charge, breach) &&
             (clears = shortlist_add_for_limit(&trial->list, breach)));
    count_listed(trial, 0, freed, 1);
    return clears;
}

/* Soft limits. */

static void count_against_limits(struct mirror *mirror, const struct run *run, int sign)
{
    run_limits_count(mirror, &run->identity, run->shape, &run->shape->resources, sign);
}

static int64_t rank_of(const struct mirror *mirror, const struct run *run)
{
    return preempt_rank(mirror, &run->identity, run->shape->queue);
}

static bool ranks_can_move(const struct trial *trial)
{
    const struct mirror *mirror = trial->attempt->mirror;
    return mirror->soft_limited && mirror->preemption->reads & SOFT_LIMIT_CONDITIONS &&
           !trial->attempt->by_qrun;
}

static bool would_sink(const struct trial *trial)
{
    struct mirror *mirror = trial->attempt->mirror;
    const struct member *member = trial->attempt->member;
    const struct job_owner *identity = &member->candidate->identity;
    if (!ranks_can_move(trial))
        return false;
    run_limits_count(mirror, identity, member->shape, charge_of(trial), 1);
    int64_t after = preempt_rank(mirror, identity, member->shape->queue);
    run_limits_count(mirror, identity, member->shape, charge_of(trial), -1);
    return after < trial->list.rank;
}

/* Takes out each run that would no longer rank below the job once those before it have stopped, and
 * each that its own stop would lift above the job. True if there were any. */
static bool drop_those_that_rise(const struct trial *trial, run_list *runs)
{
    struct mirror *mirror = trial->attempt->mirror;
    size_t kept = 0, count = runs->count;
    if (!ranks_can_move(trial))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct run *run = runs->items[i];
        bool stays = !run_counts_softly(run);
        if (!stays && rank_of(mirror, run) < trial->list.rank) {
            count_against_limits(mirror, run, -1);
            stays = rank_of(mirror, run) <= trial->list.rank;
            if (!stays)
                count_against_limits(mirror, run, 1);
        }
        if (stays)
            runs->items[kept++] = run;
    }
    runs->count = kept;
    vec_each(run, runs)
        if (run_counts_softly(*run))
            count_against_limits(mirror, *run, 1);
    return kept < count;
}

/* Choosing. */

static void switch_method(struct trial *trial, const struct run *run, enum preempt_method method)
{
    count_victim(trial, run, 1);
    run->ranked->method = method;
    count_victim(trial, run, -1);
}

/* Goes back to the first method wherever that is enough. The runs are freed. */
static void soften(struct trial *trial, const run_list *runs)
{
    for (size_t i = runs->count; i-- > 0;) {
        const struct run *run = runs->items[i];
        struct stop_methods methods = shortlist_methods(&trial->list, run);
        if (methods.first == methods.strongest)
            continue;
        switch_method(trial, run, methods.first);
        if (!fits(trial))
            switch_method(trial, run, methods.strongest);
    }
    fits(trial);
}

/* With the victims freed. The job starts when the slowest has gone, which must not carry its end
 * into a booking. Once it would anyway, other nodes are found. */
static bool settle_on(struct trial *trial, const run_list *victims)
{
    struct attempt *attempt = trial->attempt;
    run_list killed = {0};
    vec_free(&attempt->scavengers);
    bool holds =
        scavengers_in_way(attempt->mirror, &attempt->offer,
                          attempt->by_qrun ? LEEWAY_ANY : LEEWAY_NONE, &attempt->scavengers);
    vec_each(run, &attempt->scavengers)
        vec_push(&killed, *run);
    vec_each(run, victims)
        if ((*run)->ranked->method > PREEMPT_SUSPEND)
            vec_push(&killed, *run);
    if (holds && !attempt->by_qrun && !offer_can_await(attempt->mirror, &attempt->offer, &killed)) {
        trial->list.change_at = attempt->mirror->now + 1;
        holds = false;
    }
    vec_free(&killed);
    return holds;
}

/* Cuts the list to the victims, and leaves their methods in them. */
static bool choose_among(struct trial *trial, run_list *runs)
{
    const struct run_trial books = {count_victim, fits, trial, 0};
    bool has_stronger = false;
    vec_each(run, runs) {
        struct stop_methods methods = shortlist_methods(&trial->list, *run);
        (*run)->ranked->method = methods.first;
        has_stronger |= methods.strongest != methods.first;
    }
    if (!fewest_runs(&books, runs)) {
        vec_each(run, runs)
            (*run)->ranked->method = shortlist_methods(&trial->list, *run).strongest;
        if (!has_stronger || !fewest_runs(&books, runs))
            return false;
        soften(trial, runs);
    }
    bool holds = settle_on(trial, runs);
    vec_each(run, runs)
        count_victim(trial, *run, 1);
    return holds;
}

static void read_list(const struct trial *trial, run_list *runs)
{
    runs->count = 0;
    vec_each(ranked, &trial->list.runs)
        vec_push(runs, (*ranked)->counted.run);
}

/* An owner who is over a soft limit can lose only so many runs. Which those are is left open at
 * first, since the first in the order may not be the ones that make room. */
static bool choose_victims(struct trial *trial)
{
    run_list runs = {0};
    shortlist_sort(&trial->list);
    read_list(trial, &runs);
    bool found = choose_among(trial, &runs);
    if (found && drop_those_that_rise(trial, &runs)) {
        read_list(trial, &runs);
        drop_those_that_rise(trial, &runs);
        found = choose_among(trial, &runs);
    }
    for (size_t i = 0; found && i < runs.count; i++) {
        const struct ranked_run *ranked = runs.items[i]->ranked;
        vec_push(&trial->attempt->victims,
                 (struct victim){runs.items[i]->key, ranked->method, ranked->group->rank});
    }
    vec_free(&runs);
    return found;
}

/* Other nodes may cost less than those that were found, so their charge rules nothing out. */
static enum attempt_result try(struct trial *trial, struct survivors *survivors)
{
    struct attempt *attempt = trial->attempt;
    struct mirror *mirror = attempt->mirror;
    struct shape *shape = attempt->member->shape;
    const struct fit_cache *fit = shape_fit_cache(mirror, shape);
    const struct calendar *calendar = attempt->by_qrun ? NULL : mirror->calendar;
    struct span span = span_needed(mirror->now, shape->shortest);
    node_list *nodes = &attempt->offer.nodes;
    if (fit->request->fault || !survivors_place(survivors, calendar, fit, span, nodes))
        return ATTEMPT_NO_ROOM;
    if (!attempt->by_qrun) {
        trial->charge = whole_nodes_charge(&mirror->cluster, shape, nodes);
        if (would_sink(trial))
            return ATTEMPT_WOULD_SINK;
        if (!list_for_limits(trial, &shape->resources))
            return ATTEMPT_OVER_LIMIT;
        if (trial->charge.count)
            list_for_limits(trial, &trial->charge);
    }
    shortlist_add_for_nodes(&trial->list, survivors, calendar, span, nodes);
    return choose_victims(trial) ? ATTEMPT_FITS : ATTEMPT_NO_ROOM;
}

enum attempt_result attempt_preemption(struct attempt *attempt)
{
    struct mirror *mirror = attempt->mirror;
    const struct member *member = attempt->member;
    int64_t rank = attempt->by_qrun
                       ? RANK_OF_QRUN
                       : preempt_rank(mirror, &member->candidate->identity, member->shape->queue);
    attempt->victims.count = 0;
    attempt->work = WORK_FOR_AN_ATTEMPT;
    attempt->change_at = END_OF_TIME;
    attempt->spared_preemptor = false;
    if (!outranks_any_run(mirror, rank))
        return ATTEMPT_OUTRANKS_NONE;
    struct trial trial = {attempt, .list = shortlist_begin(mirror, member, rank)};
    struct survivors *survivors = survivors_of(mirror, rank, trial.list.targets_text);
    int64_t work = survivors->work;
    shape_request(mirror, member->shape);
    struct shape_cache *cache = member->shape->cache, before = *cache;
    enum attempt_result result = try(&trial, survivors);
    cache->overcharged_in = before.overcharged_in;
    cache->overcharge = before.overcharge;
    attempt->work += trial.list.visits + survivors->work - work;
    attempt->change_at = trial.list.change_at;
    attempt->spared_preemptor = trial.list.spared_preemptor;
    shortlist_free(&trial.list);
    props_free(&trial.charge);
    return result;
}
