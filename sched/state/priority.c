#include "sched/state/priority.h"

#include <assert.h>
#include <math.h>

#include "common/proto/protocol.h"
#include "sched/state/bookings.h"
#include "sched/state/delays.h"
#include "sched/state/preemption.h"
#include "sched/state/prepare.h"

enum {
    JOBS_SCORED_PER_SECOND = 1000,
    /* With nothing else going on, aging is looked at this often. */
    IDLE_AGING_SECONDS = 60,

    MEMBERS_SCORED_PER_STEP = 1000,
    /* Members of a set that lie this close together in the line are renewed together. */
    MEMBERS_IN_A_BATCH = 32,
    SHAPES_CHECKED_PER_SECOND = 2000,
};

bool priority_depends_on_change(const props *before, const props *after)
{
    static const char *const names[] = {
        "Priority",        "job_sort_formula",           "job_set_pick",
        "job_sort_key",    "job_sort_formula_threshold", "round_robin",
        "fairshare_entity"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (props_get(before, names[i]) != props_get(after, names[i]))
            return true;
    return false;
}

bool shape_could_run(struct mirror *mirror, struct shape *shape)
{
    if (shape->judged_in != mirror->capacity_stamp) {
        enum feasibility found =
            fit_cache_feasibility(shape_fit_cache(mirror, shape), mirror->idle);
        mirror->renewal.misjudged |= shape->assumed && shape->feasibility != found;
        shape->feasibility = (uint8_t)found;
        shape->judged_in = mirror->capacity_stamp;
    }
    return shape->feasibility == FEASIBLE;
}

/* One job's turns. */

static enum pick pick_in_force(const struct mirror *mirror, const struct candidate *candidate)
{
    if (candidate->member_count < 2)
        return PICK_ORDER;
    member_each(member, candidate)
        if (member->shape->shrinks || member->shape->longest == INDEFINITE)
            return PICK_ORDER;
    return candidate->pick == PICK_DEFAULT ? pick_read(props_get(&mirror->server, "job_set_pick"))
                                           : candidate->pick;
}

static void set_pick(struct mirror *mirror, struct candidate *candidate)
{
    enum pick pick = pick_in_force(mirror, candidate);
    candidate->by_delay = pick == PICK_LEAST_DELAY;
    candidate->by_finish = candidate->by_delay || pick == PICK_EARLIEST_FINISH;
    delays_reckon(mirror, candidate);
}

static bool is_below(const struct turn *a, const struct turn *b)
{
    return !turns_are_level(a, b) && turn_before(b, a);
}

/* Takes over the hold on `level`. */
static void put_level(struct mirror *mirror, struct turn *turn, const struct level *level)
{
    level_release(&mirror->catalog.levels, turn->level);
    turn->level = level;
}

static void lower_to(struct mirror *mirror, struct turn *turn, const struct turn *cap)
{
    if (is_below(cap, turn)) {
        put_level(mirror, turn, level_retain(cap->level));
        turn->score = cap->score;
    }
}

static void set_ranks(struct mirror *mirror, struct candidate *candidate)
{
    int64_t least = 0;
    member_each(member, candidate) {
        least = member->least_rank > least ? member->least_rank : least;
        member->least_rank = least;
    }
    if (candidate->by_finish)
        member_each(member, candidate)
            member->least_rank = least;
    order_move(&mirror->order, candidate, candidate->standing);
}

/* All but what comes from scoring. */
static struct level level_of(const struct mirror *mirror, const struct member *member)
{
    const struct candidate *job = member->candidate;
    return (struct level){
        .scavenges = member->shape->queue->preemptible,
        .precedence = preempt_rank(mirror, &job->identity, member->shape->queue),
        .preempted_at = mirror->preemption ? job->preempted : 0,
        .front = job->front,
        .tier = job->front ? 0 : member->shape->queue->priority,
    };
}

static void set_own_level(struct mirror *mirror, struct member *member)
{
    struct turn *turn = &member->item.turn;
    struct level level = level_of(mirror, member);
    const struct scoring *scoring = &mirror->scoring;
    int64_t keys[MAX_JOB_SORT_KEYS];
    turn->score = 0;
    if (!level.front) {
        turn->score = scoring_evaluate(scoring, &mirror->cluster, &mirror->sched, member);
        scoring_put_keys(scoring, &mirror->sched, member, keys);
        level.barred = scoring->has_threshold && turn->score <= scoring->threshold;
        level.rota = rotation_enrol(&mirror->rotation, member->candidate);
        level.key_count = scoring->keys.count;
        level.keys = keys;
    }
    put_level(mirror, turn, level_hold(&mirror->catalog.levels, &level));
}

/* Of the job's scavenger members, or of its others. Its level is NULL if there are none. */
static struct turn highest_turn(const struct candidate *candidate, bool scavenges)
{
    struct turn highest = {0};
    member_each(member, candidate)
        if (member->shape->queue->preemptible == scavenges &&
            (!highest.level || is_below(&highest, &member->item.turn)))
            highest = member->item.turn;
    return highest;
}

static bool assume_feasible(struct mirror *mirror, struct shape *shape)
{
    bool feasible = shape_could_run(mirror, shape);
    mirror->renewal.assumes = shape->assumed = true;
    return feasible;
}

/* No member goes ahead of one that is written before it and may run. Under earliest_finish
 * they are weighed together, so none goes ahead of any. Scavenger members hold back only one
 * another. */
static void cap_levels(struct mirror *mirror, struct candidate *candidate, bool scavenges)
{
    const struct turn highest = highest_turn(candidate, scavenges), *cap = &highest;
    member_each(member, candidate) {
        if (member->shape->queue->preemptible != scavenges)
            continue;
        struct turn *turn = &member->item.turn;
        bool binds = candidate->by_finish || turn->position + 1U < candidate->member_count;
        lower_to(mirror, turn, cap);
        if (!binds || !is_below(turn, cap) || turn_is_barred(turn))
            continue;
        if (assume_feasible(mirror, member->shape))
            cap = turn;
    }
    if (candidate->by_finish)
        member_each(member, candidate)
            if (member->shape->queue->preemptible == scavenges)
                lower_to(mirror, &member->item.turn, cap);
}

static void note_threshold(struct mirror *mirror, const struct candidate *job)
{
    size_t count = mirror->threshold_news.count;
    if (!count || !job_key_equal(mirror->threshold_news.items[count - 1], job->key))
        vec_push(&mirror->threshold_news, job->key);
}

static void set_levels(struct mirror *mirror, struct candidate *candidate, uint16_t edition)
{
    member_each(member, candidate) {
        member->item.turn.edition = edition;
        bool was_barred = turn_is_barred(&member->item.turn);
        set_own_level(mirror, member);
        if (was_barred != turn_is_barred(&member->item.turn))
            note_threshold(mirror, candidate);
    }
    if (candidate->member_count < 2)
        return;
    cap_levels(mirror, candidate, false);
    cap_levels(mirror, candidate, true);
}

/* Gives fresh scores to the members that are before `end`. The others keep their turns. */
static void renew_levels(struct mirror *mirror, struct candidate *candidate, const struct turn *end)
{
    struct turn old[MAX_MEMBERS];
    size_t count = candidate->member_count;
    assert(count <= MAX_MEMBERS);
    for (size_t i = 0; i < count; i++)
        old[i] = candidate->members[i].item.turn;
    set_levels(mirror, candidate, mirror->scoring.edition);
    for (size_t i = 0; end && i < count; i++) {
        if (turn_before(&old[i], end))
            continue;
        put_level(mirror, &candidate->members[i].item.turn, level_retain(old[i].level));
        candidate->members[i].item.turn = old[i];
    }
}

static struct line_walk stale_members(const struct mirror *mirror)
{
    static const struct level top = {
        .precedence = INT64_MAX, .preempted_at = INT64_MIN, .front = true, .tier = INT64_MAX};
    const struct turn highest = {&top, INFINITY,
                                 .edition = (uint16_t)(mirror->scoring.edition - 1)};
    const struct turn first = level_start(&highest);
    return line_by_turn(&mirror->order.line, &first);
}

const struct member *priority_lead(struct mirror *mirror, struct candidate *candidate)
{
    const struct member *lead = NULL;
    candidate->hopeless = true;
    member_each(member, candidate) {
        if (lead || !shape_could_run(mirror, member->shape))
            continue;
        candidate->hopeless = false;
        lead =
            member->shape->queue->preemptible || turn_is_barred(&member->item.turn) ? NULL : member;
    }
    return lead;
}

/* A job that comes during a renewal fares as if it had been there before. */
void priority_set_turns(struct mirror *mirror, struct candidate *candidate)
{
    const struct member *stale = NULL;
    if (mirror->renewal.under_way) {
        struct line_walk walk = stale_members(mirror);
        stale = line_next(&walk);
    }
    priority_lead(mirror, candidate);
    set_pick(mirror, candidate);
    set_ranks(mirror, candidate);
    set_levels(mirror, candidate, stale ? stale->item.turn.edition : mirror->scoring.edition);
    if (stale)
        renew_levels(mirror, candidate, &stale->item.turn);
    if (mirror->scoring.has_threshold)
        note_threshold(mirror, candidate);
}

/* Renewal. */

static void renew_job(struct mirror *mirror, struct candidate *job, const struct turn *end)
{
    order_remove(&mirror->order, job);
    line_remove(&mirror->order.line, job);
    renew_levels(mirror, job, end);
    line_add(&mirror->order.line, job);
    if (!job->upcoming && job->proposed < job->count)
        order_add(&mirror->order, job);
}

/* Gives how many members it scored. */
static size_t renew_batch(struct mirror *mirror)
{
    const struct member *batch[MEMBERS_IN_A_BATCH], *next = NULL;
    struct line_walk walk = stale_members(mirror);
    size_t count = 0, scored = 0;
    while ((next = line_next(&walk)) && count < MEMBERS_IN_A_BATCH)
        batch[count++] = next;
    const struct turn end = next ? next->item.turn : (struct turn){0};
    for (size_t i = 0; i < count; i++) {
        if (batch[i]->item.turn.edition == mirror->scoring.edition)
            continue;
        renew_job(mirror, batch[i]->candidate, next ? &end : NULL);
        scored += batch[i]->candidate->member_count;
    }
    mirror->renewal.under_way = next != NULL;
    mirror->renewal.completed += !next;
    return scored;
}

/* Goes through the shapes after each change of capacity, at a bounded pace. */
static void check_assumptions(struct mirror *mirror)
{
    struct renewal *renewal = &mirror->renewal;
    if (renewal->next_shape ? renewal->checked_at == mirror->now
                            : !renewal->assumes || renewal->checked_for == mirror->capacity_stamp)
        return;
    struct shape *shape = catalog_find_shape(&mirror->catalog, renewal->next_shape);
    if (!renewal->next_shape || !shape) {
        shape = mirror->catalog.shapes;
        renewal->checked_for = mirror->capacity_stamp;
    }
    for (size_t i = 0; shape && i < SHAPES_CHECKED_PER_SECOND; i++, shape = shape->hh.next)
        if (shape->assumed && shape_is_prepared(mirror, shape))
            shape_could_run(mirror, shape);
    renewal->next_shape = shape ? shape->id : 0;
    renewal->checked_at = mirror->now;
}

static int64_t earliest_renewal(const struct mirror *mirror)
{
    return scoring_time(&mirror->scoring) + HASH_COUNT(mirror->candidates) / JOBS_SCORED_PER_SECOND;
}

void priority_outdate(struct mirror *mirror)
{
    mirror->renewal.misjudged = true;
}

/* By anything but time. */
static bool is_outdated(const struct mirror *mirror)
{
    return mirror->renewal.misjudged || (mirror->scoring.shares && mirror->scoring.factors_changed);
}

static bool renewal_is_due(const struct mirror *mirror)
{
    int64_t scored_at = scoring_time(&mirror->scoring);
    return (is_outdated(mirror) || (mirror->scoring.ages && mirror->now != scored_at)) &&
           (mirror->now >= earliest_renewal(mirror) || mirror->now < scored_at);
}

static void begin_edition(struct mirror *mirror, bool in_steps)
{
    scoring_begin_edition(&mirror->scoring, mirror->now);
    mirror->renewal.misjudged = false;
    mirror->renewal.under_way = in_steps;
}

bool priority_start_over(struct mirror *mirror)
{
    bool reads_resources =
        props_get(&mirror->server, "job_sort_formula") || mirror->scoring.keys.count;
    if (!mirror->reorder &&
        (!reads_resources || mirror->scoring.definitions == mirror->cluster.definitions))
        return false;
    scoring_compile(&mirror->scoring, &mirror->server, &mirror->sched, &mirror->cluster);
    rotation_switch(&mirror->rotation,
                    value_amount(TYPE_BOOLEAN, props_get(&mirror->sched, "round_robin")) != 0);
    begin_edition(mirror, false);
    mirror->reorder = false;
    mirror->rules_stamp++;
    return true;
}

void priority_renew(struct mirror *mirror)
{
    struct renewal *renewal = &mirror->renewal;
    check_assumptions(mirror);
    if (renewal->pauses)
        return;
    levels_sweep(&mirror->catalog.levels);
    if (!renewal->under_way && renewal_is_due(mirror))
        begin_edition(mirror, true);
    for (size_t scored = 0; renewal->under_way && scored < MEMBERS_SCORED_PER_STEP;)
        scored += renew_batch(mirror);
}

int64_t priority_next_renewal(const struct mirror *mirror)
{
    if (mirror->renewal.next_shape)
        return mirror->now + 1;
    if (HASH_COUNT(mirror->candidates) < (mirror->scoring.has_threshold ? 1 : 2))
        return 0;
    if (is_outdated(mirror))
        return earliest_renewal(mirror);
    if (!mirror->scoring.ages)
        return 0;
    const struct member *last = line_last(&mirror->order.line);
    return earliest_renewal(mirror) +
           (last && turn_is_barred(&last->item.turn) ? 1 : IDLE_AGING_SECONDS);
}
