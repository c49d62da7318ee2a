#include "sched/policy/choice.h"

#include <sys/param.h>

#include "sched/policy/scavenged_limits.h"
#include "sched/state/bookings.h"
#include "sched/state/budgets.h"
#include "sched/state/delays.h"
#include "sched/state/depths.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

/* A search may visit every node, so on a larger cluster a job has at most one a second. */
enum {
    NODES_UNMETERED = 1000
};

/* A pass has a budget for each purpose of a search. */
enum {
    /* For new places, and as much for better ones. Then top jobs go without one until the next
     * pass, or keep theirs for another second. */
    VISITS_FOR_PLACES = 150000,
    VISITS_FOR_UNPLACED_SETS = 100000, /* then those start what fits */
    SEARCH_OVERHEAD = 200,
    PLACES_UNMETERED = 10,
};

void choice_free(struct choice *choice)
{
    vec_free(&choice->best.nodes);
    vec_free(&choice->trial.nodes);
    vec_free(&choice->members);
}

bool would_crowd_top_job(struct mirror *mirror, const struct member *member,
                         struct limit_breach *breach)
{
    if (budget_crowds_top_job(mirror, member, breach))
        return true;
    if (!mirror->limited || !mirror->top_jobs.entries.count)
        return false;
    if (member->shape->queue->preemptible)
        return scavenger_crowds_top_job(mirror, member, breach);
    const props *asked = &member->shape->resources;
    bool crowds = false;
    run_limits_count(mirror, &member->candidate->identity, member->shape, asked, 1);
    size_t count = run_limits_are_ample(mirror, member) ? 0 : mirror->top_jobs.entries.count;
    for (size_t i = 0; i < count && !crowds; i++) {
        const struct top_job *entry = mirror->top_jobs.entries.items[i];
        if (entry->booking.laid && entry->offer.member->candidate != member->candidate)
            crowds = !run_limits_admit(mirror, entry->offer.member, breach) ||
                     !whole_nodes_are_allowed(mirror, &entry->offer, breach);
    }
    run_limits_count(mirror, &member->candidate->identity, member->shape, asked, -1);
    return crowds;
}

bool member_is_allowed(struct mirror *mirror, const struct member *member)
{
    struct limit_breach breach;
    return member->shape->queue->started && !turn_is_barred(&member->item.turn) &&
           run_limits_admit(mirror, member, &breach) &&
           !would_crowd_top_job(mirror, member, &breach);
}

static bool shares_turn(struct mirror *mirror, const struct member *member,
                        const struct member *first)
{
    return member->lane && member->item.turn.rank == first->item.turn.rank &&
           turns_are_level(&member->item.turn, &first->item.turn) &&
           member_is_allowed(mirror, member);
}

static void gather_members(struct choice *choice, struct member *first)
{
    choice->members.count = 0;
    member_each(member, first->candidate)
        if (member == first || (member > first && shares_turn(choice->mirror, member, first)))
            vec_push(&choice->members, member);
}

static void consider(struct choice *choice, const struct offer *offer)
{
    if (offer->start < offer_deadline(&choice->best, offer->member))
        offer_assign(&choice->best, offer);
}

/* Within a pass room only shrinks, so one refusal stands for the shape's other members. */
static void try_now(struct choice *choice, const struct member *member, bool lifted)
{
    struct mirror *mirror = choice->mirror;
    struct shape *shape = member->shape;
    if (mirror->now >= offer_deadline(&choice->best, member))
        return;
    bool may_gain = shape_fit_cache(mirror, shape)->reads_occupancy || lifted;
    if (shape->cache->refused_in == mirror->passes && !may_gain)
        return;
    if (offer_now(mirror, member, &choice->trial))
        consider(choice, &choice->trial);
    else if (shape->cache->overcharged_in != mirror->passes)
        shape->cache->refused_in = mirror->passes;
}

/* Leaves the entry's place in `trial`, if it is this member's and still holds. */
static bool confirm(struct choice *choice, const struct top_job *entry, const struct member *member)
{
    if (!top_job_is_for(entry, member))
        return false;
    offer_assign(&choice->trial, &entry->offer);
    choice->trial.member = member;
    return offer_confirm(choice->mirror, &choice->trial, &entry->booking);
}

/* A job whose time has come takes the nodes that it booked, since others planned around those. */
static void weigh_now(struct choice *choice, const struct top_job *last, bool lifted)
{
    bool due = last && last->offer.start <= choice->mirror->now;
    vec_each(member, &choice->members) {
        if (due && confirm(choice, last, *member))
            consider(choice, &choice->trial);
        else
            try_now(choice, *member, lifted);
    }
}

static bool can_afford(const struct choice *choice, size_t visits)
{
    return choice->mirror->top_jobs.entries.count < PLACES_UNMETERED || visits < VISITS_FOR_PLACES;
}

/* For those that start before `before`. Adds their cost to `visits`. */
static void search_places(struct choice *choice, int64_t before, size_t *visits)
{
    struct mirror *mirror = choice->mirror;
    uint64_t visited = mirror->calendar->visits;
    vec_each(member, &choice->members)
        if (may_take_slot(mirror, *member) &&
            offer_later(mirror, *member, MIN(before, offer_deadline(&choice->best, *member)),
                        &choice->trial))
            consider(choice, &choice->trial);
    *visits += mirror->calendar->visits - visited;
}

/* True if the job's last place holds. */
static bool weigh_last_place(struct choice *choice, const struct top_job *last)
{
    vec_each(member, &choice->members) {
        if (last->offer.start > choice->mirror->now && may_take_slot(choice->mirror, *member) &&
            confirm(choice, last, *member)) {
            consider(choice, &choice->trial);
            return true;
        }
    }
    return false;
}

/* As in a top job's `best_for`. 0 if they do not go into that. */
static uint64_t members_weighed(const struct choice *choice)
{
    uint64_t bits = 0;
    vec_each(member, &choice->members) {
        if ((*member)->item.turn.position >= 64)
            return 0;
        bits |= (uint64_t)may_take_slot(choice->mirror, *member) << (*member)->item.turn.position;
    }
    return bits;
}

static void note_best(const struct choice *choice, struct top_job *last)
{
    last->doubted = false;
    last->best_for = members_weighed(choice);
    last->gains_seen = choice->mirror->calendar->gained.stamp;
}

static bool may_improve(struct choice *choice, const struct top_job *last)
{
    if (!last->best_for || last->best_for != members_weighed(choice))
        return true;
    vec_each(member, &choice->members)
        if (offer_may_improve(choice->mirror, *member, offer_deadline(&choice->best, *member),
                              last->gains_seen))
            return true;
    return false;
}

static bool must_pause_searching(const struct mirror *mirror, const struct top_job *last)
{
    return mirror->cluster.size > NODES_UNMETERED && last->weighed_at == mirror->now;
}

/* The nodes that a run leaves first would be lent out as a gap, while the job's search is put off.
 * A search for a place in the next second sees few nodes. */
static void seek_imminent_place(struct choice *choice, const struct top_job *last)
{
    const struct mirror *mirror = choice->mirror;
    if (last->doubted && must_pause_searching(mirror, last) && mirror->top_jobs.runs_ending &&
        can_afford(choice, choice->bettering_visits))
        search_places(choice, mirror->now + 2, &choice->bettering_visits);
}

/* For a job whose last place holds. */
static bool seeks_better_place(struct choice *choice, struct top_job *last)
{
    if (!last->doubted || must_pause_searching(choice->mirror, last))
        return false;
    if (may_improve(choice, last))
        return can_afford(choice, choice->bettering_visits);
    note_best(choice, last);
    return false;
}

bool choose(struct choice *choice, struct member *first, const struct top_job *held, bool may_wait)
{
    struct mirror *mirror = choice->mirror;
    struct top_job *last = top_jobs_recall(&mirror->top_jobs, first->candidate->key);
    choice->best.member = NULL;
    /* A job with a place keeps its weights, or it might change members for ever. */
    if (first->candidate->by_delay && !last && !held)
        delays_reckon(mirror, first->candidate);
    gather_members(choice, first);
    weigh_now(choice, last, held != NULL);
    if (!may_wait || (choice->best.member && !first->candidate->by_finish))
        return true;
    if (held)
        consider(choice, &held->offer);
    bool keeps_place = last && weigh_last_place(choice, last);
    if (keeps_place)
        seek_imminent_place(choice, last);
    if (keeps_place ? !seeks_better_place(choice, last)
                    : !can_afford(choice, choice->placing_visits))
        return keeps_place || held;
    if (last) {
        note_best(choice, last);
        last->weighed_at = mirror->now;
    }
    search_places(choice, END_OF_TIME,
                  keeps_place ? &choice->bettering_visits : &choice->placing_visits);
    return true;
}

/* Without a place the estimate is hopeful, as it leaves out the jobs ahead that have none either.
 * So the wait may cost half of the saving, and counts from when it began, which bounds the loss. */
const struct member *choice_worth_awaiting(struct choice *choice, const struct offer *at_once)
{
    struct mirror *mirror = choice->mirror;
    const struct candidate *candidate = at_once->member->candidate;
    size_t cost = mirror->cluster.size + SEARCH_OVERHEAD;
    if (!candidate->by_finish)
        return NULL;
    member_each(member, candidate) {
        int64_t saving = offer_saving(at_once, member);
        int64_t deadline = member->since + saving / 2;
        if (saving <= 0 || deadline <= mirror->now ||
            choice->unplaced_visits >= VISITS_FOR_UNPLACED_SETS ||
            !member_is_allowed(mirror, member))
            continue;
        choice->unplaced_visits += cost;
        if (offer_any_later(mirror, member, deadline, &choice->trial))
            return member;
    }
    return NULL;
}

const struct offer *choice_scavenger_instead(struct choice *choice)
{
    struct mirror *mirror = choice->mirror;
    const struct offer *best = &choice->best;
    const struct candidate *candidate = best->member->candidate;
    if (best->member->shape->queue->preemptible || candidate->stays_ordinary)
        return NULL;
    member_each(member, candidate) {
        int64_t saving = candidate->by_finish ? best->duration - member->shape->longest : 0;
        if (member->shape->queue->preemptible && (saving ? saving > 0 : member < best->member) &&
            member->lane && member_is_allowed(mirror, member) &&
            offer_now(mirror, member, &choice->trial))
            return &choice->trial;
    }
    return NULL;
}
