#include "sched/policy/pass.h"

#include "sched/policy/choice.h"
#include "sched/state/bookings.h"
#include "sched/state/run_limits.h"
#include "sched/state/updates.h"

enum {
    DEFAULT_DEPTH = 10,
    MAX_DEPTH = 10000,
};

struct pass {
    struct mirror *mirror;
    struct writer *out;
    size_t depth;
    passed_over_handler *passed_over;
    void *context;
    struct choice choice;
    VEC(struct candidate *) set_aside; /* have members that are out of this pass */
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

size_t backfill_depth(const struct mirror *mirror)
{
    const char *text = props_get(&mirror->server, "backfill_depth");
    uint64_t depth = text ? (uint64_t)value_amount(TYPE_LONG, text) : DEFAULT_DEPTH;
    return depth < MAX_DEPTH ? depth : MAX_DEPTH;
}

static bool has_places(const struct pass *pass)
{
    return pass->mirror->top_jobs.entries.count < pass->depth;
}

/* A start in this pass can make a filter that reads occupancy true. */
static bool is_blocked(struct mirror *mirror, struct shape *shape)
{
    struct fit_cache *fit = shape_fit_cache(mirror, shape);
    return !fit->reads_occupancy && fit_cache_is_blocked(fit);
}

static void enter_shapes(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next)
        if (shape->queue->started &&
            ((has_places(pass) && !shape_is_hopeless(mirror, shape)) || !is_blocked(mirror, shape)))
            order_enter(&mirror->order, shape);
}

/* With the calendar full, only those matter that could start, or move a place that is held. */
static void dismiss_blocked_shapes(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    for (struct shape *shape = mirror->order.waiting; shape; shape = shape->next)
        if (shape->first.slot && is_blocked(mirror, shape))
            order_pass_over(&mirror->order, shape);
    vec_each(entry, &mirror->top_jobs.entries) {
        const struct member *booked = (*entry)->offer.member;
        member_each(member, booked->candidate)
            if (member > booked && member->lane && member->shape->queue->started)
                order_enter(&mirror->order, member->shape);
    }
}

/* If a run limit stops the member, takes it out of the pass with all that the same must stop. */
static bool is_stopped_by_limit(struct mirror *mirror, const struct member *member)
{
    struct limit_breach breach;
    bool over = !run_limits_admit(mirror, member, &breach);
    if (!over && !would_crowd_top_job(mirror, member, &breach))
        return false;
    if (!over)
        member->shape->yielded_in = mirror->passes;
    if (breach.scope == LIMIT_OVERALL)
        order_pass_over(&mirror->order, member->shape);
    else
        order_park(&mirror->order, member, over ? breach.name : NULL);
    return true;
}

static void start(struct pass *pass, const struct offer *offer)
{
    const struct candidate *candidate = offer->member->candidate;
    for (const struct member *earlier = candidate->members; earlier < offer->member; earlier++)
        pass->passed_over(pass->context, earlier->shape);
    bool is_bounded = offer->member->shape->shrinks && offer->duration != INDEFINITE;
    BEGIN_MESSAGE(pass->out, plan_message,
                  {candidate->key, candidate->revision, offer->member->number,
                   .walltime = is_bounded ? offer->duration : 0});
    put_nodes(pass->out, KEY(plan_message, nodes), &pass->mirror->cluster, &offer->nodes);
    frame_end(pass->out);
    top_jobs_strike(&pass->mirror->top_jobs, offer);
    mirror_propose(pass->mirror, offer);
}

static void set_aside(struct pass *pass, struct candidate *candidate)
{
    vec_each(member, &pass->choice.members)
        order_set_aside(&pass->mirror->order, *member);
    vec_push(&pass->set_aside, candidate);
}

/* A place that the job holds already, and cannot better, keeps its turn. */
static void book(struct pass *pass, const struct offer *offer, struct top_job *held)
{
    struct mirror *mirror = pass->mirror;
    bool had_places = has_places(pass);
    if (held && held->offer.member == offer->member)
        calendar_lay(mirror->calendar, &held->booking);
    else
        top_jobs_book(&mirror->top_jobs, mirror->calendar, offer);
    set_aside(pass, offer->member->candidate);
    if (had_places && !has_places(pass))
        dismiss_blocked_shapes(pass);
}

/* The offer that the member's job took, or NULL. Unless that is a start, the member is out of the
 * pass. */
static const struct offer *serve(struct pass *pass, struct member *member)
{
    struct mirror *mirror = pass->mirror;
    const struct offer *offer = &pass->choice.best;
    if (is_stopped_by_limit(mirror, member))
        return NULL;
    struct top_job *held = top_jobs_find(&mirror->top_jobs, member->candidate->key);
    if (held)
        calendar_lift(mirror->calendar, &held->booking);
    bool may_book = held || has_places(pass);
    choose(&pass->choice, member, held, may_book);
    if (offer->member && !may_book && pass->depth && choice_worth_awaiting(&pass->choice, offer)) {
        set_aside(pass, member->candidate);
        return NULL;
    }
    if (!offer->member && member->shape->overcharged_in == mirror->passes)
        order_park(&mirror->order, member, NULL);
    else if (!offer->member)
        order_pass_over(&mirror->order, member->shape);
    else if (offer->start == mirror->now)
        start(pass, offer);
    else
        book(pass, offer, held);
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

/* False if it was cut short. */
static bool serve_all(struct pass *pass)
{
    struct mirror *mirror = pass->mirror;
    struct member *member = NULL;
    enter_shapes(pass);
    while ((member = order_first(&mirror->order)) && mirror->proposals.count < PASS_MAX_STARTS) {
        struct member *preferred = order_preferred(member);
        if (preferred)
            lend_turn(pass, member, preferred);
        else
            serve(pass, member);
    }
    order_end_pass(&mirror->order);
    vec_each(candidate, &pass->set_aside)
        if ((*candidate)->proposed < (*candidate)->count)
            order_add(&mirror->order, *candidate);
    return !member;
}

void run_pass(struct mirror *mirror, struct writer *out, passed_over_handler *passed_over,
              void *context)
{
    struct pass pass = {
        .mirror = mirror,
        .out = out,
        .depth = backfill_depth(mirror),
        .passed_over = passed_over,
        .context = context,
        .choice.mirror = mirror,
    };
    mirror->passes++;
    top_jobs_begin_pass(&mirror->top_jobs, mirror->calendar);
    top_jobs_end_pass(&mirror->top_jobs, !is_scheduling(mirror) || serve_all(&pass));
    choice_free(&pass.choice);
    vec_free(&pass.set_aside);
}
