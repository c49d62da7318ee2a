#include "sched/policy/plan.h"

#include <sys/param.h>

#include "sched/state/bookings.h"
#include "sched/state/reservations.h"
#include "sched/time/forecast.h"

enum {
    MOST_WORK = 200 * 1000 * 1000,
    WORK_FOR_A_SEARCH = 1500,
    WORK_FOR_A_NODE = 60,
    WORK_FOR_A_HOLD = 100,
    RUNS_PER_STEP = 4000,

    /* A search goes through these on each node that it looks at. */
    MOST_HOLDS = 16,
};

struct plan plan_begin(struct mirror *mirror)
{
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lift(mirror->calendar, &(*entry)->booking);
    struct plan plan = {
        .mirror = mirror,
        .calendar = calendar_copy(mirror->calendar),
        .pools = plan_pools_open(mirror),
        .spending = {mirror},
        .work = WORK_FOR_A_HOLD * (mirror->cluster.size + HASH_COUNT(mirror->runs)),
    };
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lay(mirror->calendar, &(*entry)->booking);
    return plan;
}

bool plan_prepare(struct plan *plan)
{
    if (plan_pools_count_runs(&plan->pools, RUNS_PER_STEP))
        return true;
    plan->work += (uint64_t)RUNS_PER_STEP * WORK_FOR_A_HOLD;
    return false;
}

void plan_end(struct plan *plan)
{
    struct calendar *real = plan->mirror->calendar;
    /* Fit caches must not take what they learnt of the copy for true of the calendar. */
    real->era = MAX(real->era, plan->calendar->era) + 1;
    vec_each(booking, &plan->bookings) {
        booking_free(*booking);
        free(*booking);
    }
    vec_free(&plan->bookings);
    plan_pools_free(&plan->pools);
    plan_spending_free(&plan->spending);
    calendar_free(plan->calendar);
}

bool plan_is_spent(const struct plan *plan)
{
    return plan->work > MOST_WORK;
}

/* Searching. */

static uint64_t least_for_a_search(const struct mirror *mirror)
{
    return WORK_FOR_A_SEARCH + WORK_FOR_A_NODE * mirror->cluster.size;
}

size_t plan_most_searches(const struct mirror *mirror)
{
    return MOST_WORK / least_for_a_search(mirror) + 1;
}

static void reckon_search(struct plan *plan, const draw_list *draws)
{
    size_t nodes = plan->mirror->cluster.size;
    size_t holds = plan->holds < nodes * MOST_HOLDS ? plan->holds : nodes * MOST_HOLDS;
    vec_each(draw, draws)
        holds += draw->pool->line.holds.count * (1 + draw->pool->line.holds.count / MOST_HOLDS);
    plan->work += least_for_a_search(plan->mirror) + WORK_FOR_A_HOLD * holds;
}

/* How many copies of the offer fit side by side, from its start for that long. */
static int64_t room_for(struct plan *plan, const struct offer *offer, int64_t duration)
{
    struct shape *shape = offer->member->shape;
    struct window window = {plan->calendar, shape_fit_cache(plan->mirror, shape),
                            span_needed(offer->start, duration)};
    const struct request *request = window.fit->request;
    draw_list draws = plan_pools_draws(&plan->pools, offer);
    int64_t room = draws_room(&draws, window.span, plan->calendar->now), on_nodes = room;
    vec_free(&draws);
    if (shape->reservation)
        return room;
    if (offer->nodes.count == 1 && !window.fit->reads_occupancy &&
        sharing_at(plan->calendar->cluster, request->place.word, offer->nodes.items[0]) ==
            SHARING_SHARED)
        on_nodes = (int64_t)window_room(&window, request->parts.items, offer->nodes.items[0]);
    else
        on_nodes = window_allows(&window, &offer->nodes);
    return room < on_nodes ? room : on_nodes;
}

/* A reservation's share is among its queue's pools, and its nodes are booked already. */
static int64_t start_in_reservation(const struct shape *shape, const draw_list *draws,
                                    struct span within)
{
    struct span span = shape->reservation->span;
    int64_t start = draws_earliest(draws, within.start > span.start ? within.start : span.start,
                                   shape->shortest, 0);
    return start < span.end && start < within.end ? start : END_OF_TIME;
}

/* With what the offer draws as it stands. */
static bool find_start(struct plan *plan, struct span within, struct offer *offer)
{
    const struct shape *shape = offer->member->shape;
    draw_list draws = plan_pools_draws(&plan->pools, offer);
    reckon_search(plan, &draws);
    offer->start =
        shape->reservation
            ? start_in_reservation(shape, &draws, within)
            : forecast_start(plan->calendar, shape_fit_cache(plan->mirror, offer->member->shape),
                             &draws, offer->duration, within, &offer->nodes);
    vec_free(&draws);
    return offer->start < END_OF_TIME;
}

/* What whole nodes draw is known only once they are found, so that takes a second search. */
static bool search(struct plan *plan, const struct member *member, struct span within,
                   struct offer *offer)
{
    struct mirror *mirror = plan->mirror;
    struct shape *shape = member->shape;
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    within.start = member->from > within.start ? member->from : within.start;
    within.end = within.end < INDEFINITE ? within.end : INDEFINITE;
    if (within.start >= within.end || shape->queue->preemptible ||
        fit_cache_feasibility(fit, mirror->idle) == INFEASIBLE)
        return false;
    if (!plan_spending_admits(&plan->spending, member))
        return false;
    *offer = (struct offer){member, 0, shape->shortest, offer->nodes};
    offer->nodes.count = 0;
    if (!find_start(plan, within, offer))
        return false;
    if (mirror->cluster.whole_for[fit->request->place.word] &&
        !room_for(plan, offer, offer->duration) &&
        !(find_start(plan, within, offer) && room_for(plan, offer, offer->duration)))
        return false;
    if (shape->shrinks && room_for(plan, offer, shape->longest))
        offer->duration = shape->longest;
    return true;
}

bool plan_offer(struct plan *plan, const struct member *member, int64_t before, struct offer *offer)
{
    return search(plan, member, (struct span){plan->calendar->now + 1, before}, offer);
}

static bool may_start(const struct plan *plan, struct shape *shape)
{
    shape_request(plan->mirror, shape);
    return shape->queue->started ||
           (shape->reservation && shape->reservation->span.start > plan->calendar->now);
}

/* Leaves the job's real place in `offer`, if the jobs ahead leave room for it. */
static bool keep_place(struct plan *plan, const struct candidate *job, const struct top_job *place,
                       struct offer *offer)
{
    member_each(member, job) {
        if (!place || !top_job_is_for(place, member))
            continue;
        offer_assign(offer, &place->offer);
        offer->member = member;
        if (room_for(plan, offer, offer->duration))
            return true;
    }
    offer->member = NULL;
    return false;
}

/* A place was chosen from the members that are in play, so only the others can better it. */
static bool choose_offer(struct plan *plan, const struct candidate *job,
                         const struct top_job *place, int64_t from, struct offer *best)
{
    bool kept = keep_place(plan, job, place, best);
    struct offer trial = {0};
    member_each(member, job) {
        if ((kept && !member->from) || (best->member && member->from > best->start) ||
            turn_is_barred(&member->item.turn) || !may_start(plan, member->shape))
            continue;
        if (search(plan, member, (struct span){from, offer_deadline(best, member)}, &trial))
            offer_assign(best, &trial);
    }
    vec_free(&trial.nodes);
    return best->member != NULL;
}

/* Tracks. */

static void fill_booking(struct plan *plan, struct booking *booking, const struct offer *offer,
                         int64_t width, int64_t first_round, int64_t rounds)
{
    draw_list draws = plan_pools_draws(&plan->pools, offer);
    booking->span.start = offer->start + first_round * offer->duration;
    booking->span.end = booking->span.start + rounds * offer->duration;
    booking_add_chunks(booking, plan->calendar, shape_request(plan->mirror, offer->member->shape),
                       &offer->nodes, false);
    booking_add_draws(booking, &draws);
    vec_each(load, &booking->loads)
        *load *= (uint64_t)width;
    calendar_lay(plan->calendar, booking);
    plan->holds += booking->lines.count;
    vec_free(&draws);
}

/* It goes on until it meets something else, or has room for all `count` by itself. */
static void measure_track(struct plan *plan, struct track *track, int64_t count)
{
    const struct offer *offer = &track->offer;
    const struct reservation *reservation = offer->member->shape->reservation;
    int64_t room = count > 1 ? room_for(plan, offer, offer->duration) : 1;
    track->width = MAX(1, MIN(room, count));
    int64_t least = 1, most = (count + track->width - 1) / track->width;
    int64_t end = reservation ? reservation->span.end : INDEFINITE;
    int64_t in_time = (end - offer->start + offer->duration - 1) / offer->duration;
    most = most < in_time ? most : in_time;
    if (offer->duration == INDEFINITE)
        most = 1;
    for (int64_t rounds = most; least < most; rounds = (least + most + 1) / 2) {
        if (room_for(plan, offer, rounds * offer->duration) >= track->width)
            least = rounds;
        else
            most = rounds - 1;
    }
    track->starts = least * track->width;
}

static int64_t track_starts_by(const struct track *track, int64_t time)
{
    if (time < track->offer.start)
        return 0;
    int64_t rounds = (time - track->offer.start) / track->offer.duration + 1;
    return rounds <= track->starts / track->width ? rounds * track->width : track->starts;
}

static int64_t starts_by(const track_list *tracks, int64_t time)
{
    int64_t starts = 0;
    vec_each(track, tracks)
        starts += track_starts_by(*track, time);
    return starts;
}

/* Keeps the first `count` starts, and gives the time of the last. */
static int64_t trim(const track_list *tracks, int64_t count)
{
    if (!tracks->count || starts_by(tracks, END_OF_TIME - 1) < count)
        return END_OF_TIME;
    int64_t last = tracks->items[0]->offer.start;
    for (int64_t high = count > 1 ? INDEFINITE : last; last < high;) {
        int64_t middle = (last + high) / 2;
        if (starts_by(tracks, middle) >= count)
            high = middle;
        else
            last = middle + 1;
    }
    int64_t left = count - starts_by(tracks, last - 1);
    vec_each(track, tracks) {
        int64_t before = track_starts_by(*track, last - 1);
        int64_t then = track_starts_by(*track, last) - before;
        then = then < left ? then : left;
        (*track)->starts = before + then;
        left -= then;
    }
    return last;
}

static int64_t width_of(const track_list *tracks)
{
    int64_t width = 0;
    vec_each(track, tracks)
        width += (*track)->width;
    return width;
}

/* False if the layout needs no other track, or there is none. */
static bool add_track(struct plan *plan, struct layout *layout)
{
    track_list *tracks = &layout->tracks;
    const struct candidate *job = layout->job;
    const struct top_job *place =
        tracks->count ? NULL : top_jobs_find(&plan->mirror->top_jobs, job->key);
    int64_t from = tracks->count && !job->by_finish ? tracks->items[tracks->count - 1]->offer.start
                                                    : plan->calendar->now + 1;
    struct offer offer = {0};
    if (plan_is_spent(plan) || !choose_offer(plan, job, place, from, &offer) ||
        starts_by(tracks, offer.start) >= layout->count) {
        vec_free(&offer.nodes);
        return false;
    }
    struct track *track = NEW(struct track);
    track->offer = offer;
    measure_track(plan, track, layout->count);
    vec_push(tracks, track);
    if (width_of(tracks) >= layout->count)
        return false;
    fill_booking(plan, &track->trial, &offer, track->width, 0, track->starts / track->width);
    return true;
}

/* At the price of its dearest track. The search has allowed for the first start. */
static int64_t starts_paid_for(const struct plan *plan, const struct layout *layout)
{
    int64_t starts = layout->count;
    for (size_t i = 0; i < layout->tracks.count && starts > 1; i++) {
        int64_t room = plan_spending_room(&plan->spending, &layout->tracks.items[i]->offer);
        starts = MIN(starts, MAX(room, 1));
    }
    return starts;
}

bool plan_find(struct plan *plan, struct layout *layout)
{
    while (add_track(plan, layout))
        if (plan->work >= plan->pause_at)
            return false;
    vec_each(track, &layout->tracks) {
        plan->holds -= (*track)->trial.lines.count;
        calendar_lift(plan->calendar, &(*track)->trial);
    }
    int64_t paid = starts_paid_for(plan, layout);
    int64_t last = trim(&layout->tracks, paid);
    layout->last = paid < layout->count ? END_OF_TIME : last;
    return true;
}

static void book_rounds(struct plan *plan, const struct offer *offer, int64_t width,
                        int64_t first_round, int64_t rounds)
{
    if (!width || !rounds)
        return;
    struct booking *booking = NEW(struct booking);
    fill_booking(plan, booking, offer, width, first_round, rounds);
    vec_push(&plan->bookings, booking);
    if (offer->start < INDEFINITE)
        vec_each(entry, &booking->lines)
            timeline_close_gaps(entry->line, MOST_HOLDS, offer->start);
}

void plan_book(struct plan *plan, const track_list *tracks)
{
    vec_each(track, tracks) {
        int64_t width = (*track)->width, rounds = (*track)->starts / width;
        book_rounds(plan, &(*track)->offer, width, 0, rounds);
        book_rounds(plan, &(*track)->offer, (*track)->starts % width, rounds, 1);
        plan_spending_add(&plan->spending, &(*track)->offer, (*track)->starts);
    }
}

void layout_free(struct layout *layout)
{
    vec_each(track, &layout->tracks) {
        booking_free(&(*track)->trial);
        vec_free(&(*track)->offer.nodes);
        free(*track);
    }
    vec_free(&layout->tracks);
}
