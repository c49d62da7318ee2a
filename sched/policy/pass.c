#include "sched/policy/pass.h"

#include "sched/policy/choice.h"
#include "sched/policy/clearing.h"
#include "sched/policy/displacement.h"
#include "sched/policy/lenders.h"
#include "sched/policy/preemptors.h"
#include "sched/policy/tentative.h"
#include "sched/state/bookings.h"
#include "sched/state/depths.h"
#include "sched/state/preemption.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"
#include "sched/state/stops.h"
#include "sched/state/updates.h"
#include "sched/state/whole_nodes.h"

enum {
    /* When a limit first stops a long queue, its lanes are filed anew this many at a time. */
    MAX_REFILED = 1024,
};

/* A member that is visited whatever the index says: a later one of a set that has a place, which it
 * may better, or one of a job that is owed a place. */
struct follower {
    struct turn_item item;
    struct member *member;
};

struct pass {
    struct mirror *mirror;
    struct writer *out;
    passed_over_handler *passed_over;
    void *context;
    struct choice choice;
    struct search search;
    struct preemptors preemptors;
    turn_heap followers;
    VEC(struct candidate *) set_aside; /* have members that are out of this pass */
    size_t unplanned;                  /* top jobs whose places are left for the next pass */
    size_t refiled;
    victim_list victims; /* of the next start */
    tentative_list tentative;
    bool withdrew; /* one of those, which ends the pass */
    bool vacated;  /* some place of the last pass was given up */
};

static bool is_on(const props *attributes)
{
    const char *text = props_get(attributes, "scheduling");
    return !text || value_amount(TYPE_BOOLEAN, text);
}

bool is_scheduling(const struct mirror *mirror)
{
    return is_on(&mirror->server) && is_on(&mirror->sched);
}

static void vacate(struct pass *pass, const struct top_job *entry)
{
    search_note_room(&pass->search, &entry->offer.nodes);
    pass->vacated = true;
}

/* The jobs that have not taken their places again by now have lost them. */
static void close_calendar(struct pass *pass)
{
    pass->search.for_slots = false;
    vec_each(entry, &pass->mirror->top_jobs.previous)
        vacate(pass, *entry);
}

/* If a run limit stops the member, takes it out of the pass with all that the same must stop. */
static bool is_stopped_by_limit(struct pass *pass, const struct member *member)
{
    struct mirror *mirror = pass->mirror;
    struct limit_breach breach;
    bool over = !run_limits_admit(mirror, member, &breach);
    if (!over && !would_crowd_top_job(mirror, member, &breach))
        return false;
    struct refusal refusal = {
        .duration = breach.reserved ? (double)shape_walltime(member->shape) : 0,
        .of_slots = true,
        .of_preemptors = over && limit_binds_preemptor(mirror, member, &breach)};
    pass->refiled +=
        order_refuse(&mirror->order, member, &breach, refusal, over && !breach.reserved);
    return true;
}

/* If no node that is of use at this stage is within the limit, the same stops all that take one. */
static void refuse_whole_nodes(struct pass *pass, const struct member *member)
{
    struct mirror *mirror = pass->mirror;
    const struct limit_breach *breach = &member->shape->cache->overcharge;
    const struct request *request = member->shape->cache->request;
    if (breach->kind != LIMIT_RUN || breach->reserved)
        return;
    struct refusal refusal = {.of_slots = pass->search.for_slots && may_take_slot(mirror, member),
                              .of_whole_nodes = true};
    refusal.spared_words =
        whole_nodes_spared(mirror, request->queue_nodes, refusal.of_slots, breach);
    if (!(refusal.spared_words & 1U << request->place.word))
        pass->refiled += order_refuse(&mirror->order, member, breach, refusal, false);
}

/* So that the index goes by the part that lacks room. */
static void file_by_scarce_part(struct pass *pass, const struct member *member)
{
    struct mirror *mirror = pass->mirror;
    const struct shape *shape = member->shape;
    const struct fit_cache *fit = shape->cache->fit;
    if (!fit->blocked || !fit->missing || fit->scarce == lane_outline(member->lane)->family->part)
        return;
    struct outline *outline = NEW(struct outline);
    struct request_text text = shape_text(shape);
    outline_make(outline, &mirror->catalog.families, &text, fit->request, fit->scarce,
                 shape->shortest);
    order_refile(&mirror->order, &mirror->catalog, member->lane, outline);
}

/* For a member that had no offer. */
static void pass_over(struct pass *pass, const struct member *member)
{
    struct mirror *mirror = pass->mirror;
    const struct shape *shape = member->shape;
    struct limit_breach breach;
    int64_t duration = 0;
    bool short_in_pool = shape_lacks_pool(mirror, shape, &breach, &duration);
    bool overcharged = shape->cache->overcharged_in == mirror->passes;
    bool early = shape->reservation && shape->reservation->span.start > mirror->now;
    if (short_in_pool)
        pass->refiled += order_refuse(&mirror->order, member, &breach,
                                      (struct refusal){.duration = (double)duration}, false);
    if (overcharged)
        refuse_whole_nodes(pass, member);
    file_by_scarce_part(pass, member);
    order_pass_over(&mirror->order, member, !short_in_pool && !overcharged && !early,
                    shape->hopeless_in);
}

static void follow(struct pass *pass, struct member *member)
{
    struct follower *follower = NEW(struct follower);
    *follower = (struct follower){.item.turn = member->item.turn, .member = member};
    turn_heap_put(&pass->followers, &follower->item);
}

static void drop_first_follower(struct pass *pass)
{
    struct turn_item *first = turn_heap_first(&pass->followers);
    turn_heap_remove(&pass->followers, first);
    free(first);
}

static void write_plan(struct pass *pass, const struct offer *offer, const victim_list *victims)
{
    const struct candidate *candidate = offer->member->candidate;
    for (const struct member *earlier = candidate->members; earlier < offer->member; earlier++)
        pass->passed_over(pass->context, earlier);
    bool is_bounded = offer->member->shape->shrinks && offer->duration != INDEFINITE;
    offer_quote(pass->mirror, offer, pass->out);
    BEGIN_MESSAGE(pass->out, plan_message,
                  {candidate->key, candidate->revision, offer->member->number,
                   .walltime = is_bounded ? offer->duration : 0});
    put_nodes(pass->out, KEY(plan_message, nodes), &pass->mirror->cluster, &offer->nodes);
    put_victims(pass->out, KEY(plan_message, victims), victims);
    frame_end(pass->out);
}

static void confirm_tentative(struct pass *pass)
{
    vec_each(start, &pass->tentative) {
        write_plan(pass, &start->offer, &(victim_list){0});
        vec_push(&pass->mirror->plans, start->proposal);
        vec_free(&start->offer.nodes);
    }
    vec_free(&pass->tentative);
}

/* An array keeps the place of its ordinary member while subjobs start as scavengers, and so does a
 * set with `retry=preempt`. */
static void start(struct pass *pass, const struct offer *offer)
{
    const struct candidate *candidate = offer->member->candidate;
    write_plan(pass, offer, &pass->victims);
    stops_propose(pass->mirror, &pass->victims);
    vec_free(&pass->victims);
    if (!offer->member->shape->queue->preemptible ||
        (candidate->proposed + 1 == candidate->count && !candidate->keeps_slot))
        top_jobs_strike(&pass->mirror->top_jobs, offer);
    mirror_propose(pass->mirror, offer);
    search_note_start(&pass->search, &offer->nodes);
}

static void set_aside(struct pass *pass, struct candidate *candidate)
{
    vec_each(member, &pass->choice.members)
        order_set_aside(&pass->mirror->order, *member);
    vec_push(&pass->set_aside, candidate);
}

/* For one that no choice was made for, so that pass->choice is still another job's. */
static void set_member_aside(struct pass *pass, struct member *member)
{
    order_set_aside(&pass->mirror->order, member);
    vec_push(&pass->set_aside, member->candidate);
}

static void note_charge(struct mirror *mirror, const struct offer *offer)
{
    const struct shape *shape = offer->member->shape;
    AUTO_PROPS props whole = whole_nodes_charge(&mirror->cluster, shape, &offer->nodes);
    run_limits_note_top_job(mirror, &shape->resources);
    run_limits_note_top_job(mirror, &whole);
}

/* A place that the job holds already, and cannot better, keeps its turn. */
static void book(struct pass *pass, const struct offer *offer, struct top_job *held)
{
    struct mirror *mirror = pass->mirror;
    struct candidate *candidate = offer->member->candidate;
    if (held && held->offer.member == offer->member)
        calendar_lay(mirror->calendar, &held->booking);
    else
        top_jobs_book(&mirror->top_jobs, mirror->calendar, offer);
    depths_count(mirror, offer->member, 1);
    if (mirror->limited)
        note_charge(mirror, offer);
    set_aside(pass, candidate);
    member_each(member, candidate)
        if (!held && member > offer->member && member->lane && member->shape->queue->started)
            follow(pass, member);
}

/* For an ordinary job. False if it must see its victims gone before it starts, since it would be in
 * the way of a booking if they were slow. */
static bool make_way(struct pass *pass, struct offer *offer, const struct top_job *last)
{
    struct mirror *mirror = pass->mirror;
    bool is_due = last && last->offer.start <= mirror->now;
    run_list runs = {0};
    bool starts = scavengers_in_way(mirror, offer, is_due ? LEEWAY_NONE : LEEWAY_POLICY, &runs) &&
                  (pass->victims.count || offer_can_await(mirror, offer, &runs));
    pass->withdrew = tentative_withdraw(&pass->tentative, mirror, &runs);
    for (size_t i = 0; i < runs.count && !pass->withdrew; i++)
        add_scavenger(&pass->victims, runs.items[i]);
    vec_free(&runs);
    return starts && !pass->withdrew;
}

/* True if it has started, or is out of the pass. Otherwise its place is to be booked. */
static bool try_to_start(struct pass *pass, struct offer *offer, const struct top_job *last)
{
    struct mirror *mirror = pass->mirror;
    struct candidate *candidate = offer->member->candidate;
    const struct offer *instead =
        mirror->scavengers ? choice_scavenger_instead(&pass->choice) : NULL;
    if (instead) {
        top_jobs_strike(&mirror->top_jobs, instead);
        tentative_add(&pass->tentative, mirror, instead);
        search_note_start(&pass->search, &instead->nodes);
        return true;
    }
    if (!mirror->scavengers || make_way(pass, offer, last)) {
        start(pass, offer);
        return true;
    }
    stops_send(mirror, &pass->victims, candidate->key, NULL, pass->out);
    vec_free(&pass->victims);
    if (offer->member->shape->reservation)
        set_aside(pass, candidate);
    return pass->withdrew || offer->member->shape->reservation;
}

/* Gives the place that the job had, or NULL. */
static const struct top_job *leave_place(struct pass *pass, const struct offer *offer,
                                         const struct top_job *held)
{
    const struct top_job *last =
        held ? held : top_jobs_recall(&pass->mirror->top_jobs, offer->member->candidate->key);
    bool moves = last && !top_job_is_as(last, offer);
    if (moves)
        vacate(pass, last);
    if (moves && held)
        search_reconsider(&pass->search);
    return last;
}

static void take_offer(struct pass *pass, struct offer *offer, struct top_job *held)
{
    const struct top_job *last = leave_place(pass, offer, held);
    bool starts = offer->start == pass->mirror->now && !offer->member->candidate->standby &&
                  try_to_start(pass, offer, last);
    if (starts || !held)
        rotation_advance(&pass->mirror->rotation, &offer->member->item.turn, starts);
    if (!starts)
        book(pass, offer, held);
}

/* Starts the member whose attempt has succeeded, unless a scavenger's start must be undone first.
 */
static const struct offer *preempt(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    struct attempt *attempt = &pass->preemptors.attempt;
    pass->withdrew = tentative_withdraw(&pass->tentative, mirror, &attempt->scavengers);
    if (pass->withdrew)
        return NULL;
    attempt_list_victims(attempt, &pass->victims);
    const struct top_job *held = top_jobs_find(&mirror->top_jobs, attempt->member->candidate->key);
    if (held)
        depths_count(mirror, held->offer.member, -1);
    leave_place(pass, &attempt->offer, held);
    rotation_advance(&mirror->rotation, &attempt->member->item.turn, true);
    start(pass, &attempt->offer);
    return &attempt->offer;
}

/* The members that share its turn may be of queues with other depths. */
static bool turn_may_take_slot(const struct mirror *mirror, const struct member *first)
{
    member_each(member, first->candidate)
        if (member >= first && member->lane &&
            turns_are_level(&member->item.turn, &first->item.turn) && may_take_slot(mirror, member))
            return true;
    return false;
}

/* The offer that the member's job took, or NULL. Unless that is a start, the member is out of the
 * pass. */
static const struct offer *serve(struct pass *pass, struct member *member)
{
    struct mirror *mirror = pass->mirror;
    struct choice *choice = &pass->choice;
    struct offer *offer = &choice->best;
    bool scavenges = member->shape->queue->preemptible;
    enum preempt_verdict verdict = preemptors_weigh(&pass->preemptors, member);
    if (verdict == PREEMPTS)
        return preempt(pass);
    if (is_stopped_by_limit(pass, member))
        return NULL;
    if (scavenges && keeps_its_place(mirror, member)) {
        set_member_aside(pass, member);
        return NULL;
    }
    struct top_job *held =
        scavenges ? NULL : top_jobs_find(&mirror->top_jobs, member->candidate->key);
    if (held) {
        calendar_lift(mirror->calendar, &held->booking);
        depths_count(mirror, held->offer.member, -1);
    }
    bool may_book = held || turn_may_take_slot(mirror, member);
    if (member->candidate->standby && !may_book) {
        set_member_aside(pass, member);
        return NULL;
    }
    bool planned = choose(choice, member, held, may_book);
    bool has_no_place = !scavenges && (!may_book || !planned);
    if (offer->member
            ? has_no_place && depth_for(mirror, member) && choice_worth_awaiting(choice, offer)
            : !planned) {
        pass->unplanned += !planned;
        if (!planned && may_take_slot(mirror, member))
            depths_count(mirror, member, 1);
        set_aside(pass, member->candidate);
        return NULL;
    }
    if (offer->member)
        take_offer(pass, offer, held);
    else if (verdict == PREEMPTS_NOT_YET)
        set_aside(pass, member->candidate);
    else
        pass_over(pass, member);
    return offer->member ? offer : NULL;
}

/* A preferred job that is booked keeps the turn that it borrowed until it starts. */
static void lend_turn(struct pass *pass, struct member *lender, struct member *preferred)
{
    struct order *order = &pass->mirror->order;
    int64_t early = lender->item.turn.rank, late = preferred->item.turn.rank;
    const struct offer *offer = serve(pass, preferred);
    if (!offer)
        return;
    if (offer->start > pass->mirror->now)
        order_move(order, preferred->candidate, early);
    lender->candidate->place = late;
    order_move(order, lender->candidate, late);
}

/* The first follower that is still in the pass, under the turn that it has now; or NULL. */
static struct member *first_follower(struct pass *pass)
{
    for (struct turn_item *first = NULL; (first = turn_heap_first(&pass->followers));) {
        struct member *member = ((struct follower *)first)->member;
        if (member->lane && first->turn.rank == member->item.turn.rank)
            return member;
        drop_first_follower(pass);
        if (member->lane)
            follow(pass, member);
    }
    return NULL;
}

/* False if nobody is left. */
static bool serve_next(struct pass *pass)
{
    struct search *search = &pass->search;
    if (search->for_slots && !pass->mirror->depths.left)
        close_calendar(pass);
    struct member *follower = first_follower(pass);
    struct member *found = search_first(search, follower ? &follower->item.turn : NULL);
    struct member *member = found ? found : follower;
    if (!member)
        return false;
    search_turn_to(search, member);
    struct member *lender = lender_before(search, member);
    member = lender ? lender : member;
    search_note_served(search, member);
    struct member *preferred = search_preferred(search, member);
    if (preferred)
        lend_turn(pass, member, preferred);
    else if (!serve(pass, member) && member == follower)
        drop_first_follower(pass);
    return true;
}

static void follow_those_owed_slots(struct pass *pass)
{
    candidate_list jobs = jobs_owed_slots(pass->mirror);
    vec_each(job, &jobs)
        member_each(member, *job)
            if (member->lane && member->shape->queue->started)
                follow(pass, member);
    vec_free(&jobs);
}

/* False if it was cut short. */
static bool serve_all(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    bool more = true;
    preemptors_begin(&pass->preemptors, mirror);
    pass->search = search_begin(mirror);
    pass->search.for_slots = true;
    follow_those_owed_slots(pass);
    while (more && !pass->withdrew && mirror->proposals.count < PASS_MAX_STARTS &&
           pass->refiled + pass->preemptors.refiled < MAX_REFILED)
        more = serve_next(pass);
    if (!more && pass->search.for_slots)
        close_calendar(pass);
    more |= tentative_withdraw_late(&pass->tentative, mirror);
    confirm_tentative(pass);
    search_end(&pass->search);
    preemptors_end(&pass->preemptors);
    while (pass->followers.count)
        drop_first_follower(pass);
    vec_each(candidate, &pass->set_aside)
        if ((*candidate)->proposed < (*candidate)->count)
            order_add(&mirror->order, *candidate);
    return !more;
}

void run_pass(struct mirror *mirror, struct writer *out, passed_over_handler *passed_over,
              void *context)
{
    struct pass pass = {
        .mirror = mirror,
        .out = out,
        .passed_over = passed_over,
        .context = context,
        .choice.mirror = mirror,
    };
    size_t places = mirror->top_jobs.entries.count;
    mirror->passes++;
    props_free(&mirror->top_charge);
    depths_begin_pass(mirror);
    rotation_begin_pass(&mirror->rotation);
    top_jobs_begin_pass(&mirror->top_jobs, mirror->calendar);
    bool complete = !is_scheduling(mirror) || serve_all(&pass);
    if (!is_scheduling(mirror))
        order_release_all(&mirror->order);
    top_jobs_end_pass(&mirror->top_jobs, complete);
    clear_scavengers(mirror, out);
    order_tidy(&mirror->order, &mirror->catalog);
    choice_free(&pass.choice);
    vec_free(&pass.followers);
    vec_free(&pass.set_aside);
    mirror->top_jobs.doubts_remain |= pass.unplanned > 0;
    /* The same pass twice over would end the same way. */
    bool repeats = !mirror->pass_unfinished || mirror->top_jobs.entries.count > places;
    bool missed_room = pass.vacated && pass.search.passed_slotless;
    mirror->pass_unfinished =
        !mirror->plans.count && (!complete || (repeats && (pass.unplanned || missed_room)));
}
