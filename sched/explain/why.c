#include "sched/explain/why.h"

#include <inttypes.h>

#include "hooks/expr/expr.h"
#include "sched/explain/why_never.h"
#include "sched/explain/why_nodes.h"
#include "sched/explain/why_preempt.h"
#include "sched/policy/choice.h"
#include "sched/policy/pass.h"
#include "sched/state/bookings.h"
#include "sched/state/budgets.h"
#include "sched/state/depths.h"
#include "sched/state/priority.h"
#include "sched/state/readings.h"
#include "sched/state/reservations.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

enum {
    MAX_WHY_NODES_WORK = 100 * 1000 * 1000, /* after that, members go without the counts of nodes */
    MAX_NODES_NAMED = 256,                  /* for each member, so that the answer fits a message */
};

/* What is found out about one member. */
struct finding {
    struct mirror *mirror;
    const struct member *member;
    const struct top_job *own; /* the job's place on the calendar, or NULL */
    size_t ahead;              /* how many of the places that it competes for go before its turn */
    strings lines;
    bool never, brief;
    struct offer offer;     /* on the calendar, which says what is in its way */
    struct offer *estimate; /* with all that is ahead of it */
    int64_t in_line;
    bool further_back; /* than that */
};

/* Under round_robin, the last pass tells how the queues take turns, as far as it gave places. */
static bool is_ahead(const struct finding *finding, const struct top_job *entry, bool past_own)
{
    const struct turn *turn = &entry->offer.member->item.turn, *own = &finding->member->item.turn;
    bool rotates = turn->level->rota != own->level->rota && !turn_compare_bands(turn, own);
    return rotates ? !past_own : turn_before(turn, own);
}

/* A member gives way only to those ahead of it, so the other places are lifted. */
static void lift_later_places(struct finding *finding)
{
    struct mirror *mirror = finding->mirror;
    bool past_own = false;
    vec_each(entry, &mirror->top_jobs.entries) {
        past_own |= *entry == finding->own;
        if (*entry != finding->own && is_ahead(finding, *entry, past_own))
            finding->ahead += queues_share_slots((*entry)->queue, finding->member->shape->queue);
        else
            calendar_lift(mirror->calendar, &(*entry)->booking);
    }
}

static bool find_threshold(struct finding *finding)
{
    const struct turn *turn = &finding->member->item.turn;
    if (!turn_is_barred(turn))
        return false;
    const struct mirror *mirror = finding->mirror;
    add_line(&finding->lines,
             "Its job_sort_formula score is %g, and it cannot start until that is above the "
             "threshold of %g.",
             scoring_evaluate(&mirror->scoring, &mirror->cluster, &mirror->sched, finding->member),
             mirror->scoring.threshold);
    return true;
}

/* True if one is in the way. */
static bool find_limit(struct finding *finding)
{
    struct limit_breach breach;
    bool over = !run_limits_admit(finding->mirror, finding->member, &breach);
    if (!over && !would_crowd_top_job(finding->mirror, finding->member, &breach))
        return false;
    if (breach.kind == LIMIT_BUDGET) {
        /* The server words a shortage, as it knows the grants. */
        if (!over)
            add_line(&finding->lines, "The budget of its project can pay for it or for the jobs "
                                      "ahead of it, but not for all, so it lets those go first.");
        return true;
    }
    if (over && breach_is_of_reading(&breach)) {
        vec_push(&finding->lines, readings_explain(finding->mirror, &breach));
        return true;
    }
    if (!over) {
        add_line(&finding->lines, "A limit on running jobs leaves room for it or for a job that is "
                                  "ahead of it, but not for both, so it lets that job go first.");
        return true;
    }
    AUTO_FREE char *facts = limit_breach_explain(&breach);
    finding->never |= breach.wanted > breach.limit;
    add_line(&finding->lines, "A limit is in its way: %s. %s", facts,
             breach.wanted > breach.limit
                 ? "Ask for less, or ask an administrator to raise the limit."
                 : "It can go on when enough of those jobs have ended.");
    return true;
}

static bool find_shortage(struct finding *finding)
{
    const struct mirror *mirror = finding->mirror;
    struct limit_breach breach;
    if (pools_suffice_now(mirror, finding->member->shape, &breach))
        return false;
    AUTO_FREE char *holder =
        breach.queue ? xasprintf("queue %s", breach.queue) : xstrdup("the cluster");
    AUTO_FREE char *wanted = value_format(breach.type, breach.wanted);
    AUTO_FREE char *total = value_format(breach.type, breach.limit);
    AUTO_FREE char *used = value_format(breach.type, breach.used);
    finding->never |= breach.wanted > breach.limit;
    add_line(&finding->lines, "It needs %s %s, and %s has %s in all, with %s in use or reserved.",
             wanted, breach.resource, holder, total, used);
    return true;
}

static void find_nodes(struct finding *finding, struct fit_cache *fit)
{
    struct mirror *mirror = finding->mirror;
    if (!fit->request->fault && !finding->brief)
        why_nodes(fit, finding->member->shape->queue->name, &finding->lines);
    AUTO_FREE char *cause = why_never(mirror, finding->member->shape);
    if (!cause)
        return;
    finding->never = !finding->member->shape->avoid;
    if (finding->never)
        add_line(&finding->lines, "It would not fit even if every node were free. %s.", cause);
    else
        add_line(&finding->lines, "It does not fit without the nodes that it keeps off for now.");
}

static void find_start(struct finding *finding)
{
    const struct top_job *own = finding->own;
    const struct member *member = finding->member;
    if (own && top_job_is_for(own, member)) {
        offer_assign(&finding->offer, &own->offer);
        finding->offer.member = member;
    } else if (!offer_now(finding->mirror, member, &finding->offer) &&
               !offer_later(finding->mirror, member, END_OF_TIME, &finding->offer)) {
        finding->offer.member = NULL;
    }
}

/* The first that covers one of the nodes while the member would run there, or NULL. */
static const struct reservation *reservation_in_way(const struct finding *finding,
                                                    const node_list *nodes)
{
    struct span span = span_needed(
        finding->mirror->now, finding->member->shape->soft ? shape_walltime(finding->member->shape)
                                                           : finding->member->shape->shortest);
    table_each(reservation, finding->mirror->reservations)
        vec_each(node, nodes)
            if (reservation->span.start < span.end && bitmap_has(&reservation->node_set, *node))
                return reservation;
    return NULL;
}

/* For a member that cannot start now, although nodes are free for it. */
static void explain_conflict(struct finding *finding, const node_list *nodes)
{
    const struct shape *shape = finding->member->shape;
    const struct reservation *reservation = reservation_in_way(finding, nodes);
    AUTO_FREE char *claimant =
        reservation ? xasprintf("%s %s", reservation->shape ? "reservation" : "maintenance window",
                                reservation->name)
                    : xstrdup("a job that is ahead of it, or a reservation");
    add_line(&finding->lines, "Enough is free now, but it is kept for %s.", claimant);
    bool by_soft = shape->soft && !reservation;
    int64_t length = shape->soft && reservation ? shape_walltime(shape) : shape->shortest;
    if (length == INDEFINITE)
        add_line(&finding->lines,
                 "It has no walltime, so it cannot promise to be done before then. "
                 "With one (-l walltime=HH:MM:SS) it may start sooner.");
    else
        add_line(&finding->lines,
                 "With a %swalltime of %s it would not be done before then. With a "
                 "shorter one it may start sooner.",
                 by_soft ? "soft_" : "", duration_format(length).text);
}

/* A place that the jobs ahead will push back is no promise. */
static void state_place(struct finding *finding)
{
    const struct offer *estimate = finding->estimate;
    const struct queue *queue = finding->member->shape->queue;
    size_t depth = depth_for(finding->mirror, finding->member);
    struct buf line = {0};
    buf_printf(&line, "It is number %" PRId64 " in line%s.", finding->in_line,
               finding->further_back ? ", or further back" : "");
    if (finding->own && (!estimate->member || estimate->start <= finding->own->offer.start))
        buf_add_text(&line, " Nodes are being kept for it, and no job behind it may delay it.");
    else if (finding->member->candidate->slotless)
        buf_add_text(
            &line, " No nodes are kept for it (topjob_ineligible), so others may get there first.");
    else if (queue->has_depth && finding->ahead >= depth)
        buf_printf(&line,
                   " Queue %s keeps nodes for at most %zu of its waiting jobs, so others may get "
                   "there first.",
                   queue->name, depth);
    else if (depth == 0)
        buf_add_text(
            &line,
            depths_are_uneven(finding->mirror)
                ? " No nodes are kept for this queue's jobs, so others may get there first."
                : " This cluster keeps no nodes for waiting jobs, so others may get there first.");
    else if (finding->ahead >= depth)
        buf_printf(&line,
                   " Nodes are kept only for the first %zu waiting jobs, so others may get there "
                   "first.",
                   depth);
    vec_push(&finding->lines, buf_take(&line));
}

static void explain_wait(struct finding *finding)
{
    const struct offer *offer = &finding->offer;
    strings *lines = &finding->lines;
    if (!offer->member)
        add_line(lines,
                 "Waiting for running jobs to end will not help: it needs nodes that are out "
                 "of service%s.",
                 finding->member->shape->cache->fit->reads_occupancy
                     ? ", or a use of them that its filter accepts"
                     : "");
    else if (offer->start >= INDEFINITE)
        add_line(lines,
                 "It waits for jobs that have no walltime, so its start cannot be foreseen.");
    else if (!finding->estimate->member)
        add_line(lines,
                 "Its start cannot be foreseen: jobs ahead of it %s, or are too many to plan.",
                 budgets_are_on(finding->mirror) ? "may use up its project's budget"
                                                 : "have no walltime");
    if (offer->member && !finding->member->from &&
        (!finding->own || finding->own->member == finding->member->number))
        state_place(finding);
}

static void explain_scavenging(struct finding *finding, bool has_room)
{
    if (has_room)
        add_line(&finding->lines, "Enough is idle now, but a job or a reservation is about to need "
                                  "it, or maintenance has it.");
    add_line(&finding->lines,
             "Queue %s is preemptible, so it starts only on what is idle, and nothing is kept for "
             "it.",
             finding->member->shape->queue->name);
}

/* A node that is out of service may be small enough. */
static void explain_overcharge(struct finding *finding, const struct limit_breach *breach)
{
    const struct mirror *mirror = finding->mirror;
    AUTO_FREE char *facts = limit_breach_explain(breach);
    finding->never = breach->kind != LIMIT_BUDGET && breach->wanted > breach->limit &&
                     !finding->member->shape->reservation &&
                     bitmap_count(&mirror->occupancy->usable) == mirror->cluster.size;
    const struct shape *shape = finding->member->shape;
    bool asks = shape->cache->request->place.word >= WORD_EXCL;
    add_line(&finding->lines, "It takes whole nodes (%s%s), and a limit is in its way: %s.",
             asks ? "place=" : "by their `sharing`",
             asks ? props_get(&shape->resources, "place") : "", facts);
}

static void investigate(struct finding *finding)
{
    struct mirror *mirror = finding->mirror;
    struct shape *shape = finding->member->shape;
    struct fit_cache *fit = shape_fit_cache(mirror, finding->member->shape);
    bool barred = find_threshold(finding);
    bool limited = find_limit(finding), short_in_pool = find_shortage(finding);
    find_nodes(finding, fit);
    if (barred || finding->never)
        return;
    shape->cache->overcharged_in = 0;
    if (!limited)
        find_start(finding);
    bool waits = !finding->offer.member || finding->offer.start > mirror->now;
    if ((waits && why_preempt(mirror, finding->member, &finding->lines, &finding->offer)) ||
        limited)
        return;
    if (!finding->offer.member && shape->cache->overcharged_in) {
        explain_overcharge(finding, &shape->cache->overcharge);
        return;
    }
    if (finding->offer.member && finding->offer.start == mirror->now) {
        if (finding->own && finding->own->offer.start <= mirror->now)
            add_line(&finding->lines, "It starts once the scavengers in its way have stopped, if "
                                      "it then still fits before what is booked next.");
        if (shape->shrinks && finding->offer.duration != INDEFINITE)
            add_line(&finding->lines, "It would get a walltime of %s.",
                     duration_format(finding->offer.duration).text);
        return;
    }
    if (shape->reservation) {
        if (shape->reservation->span.start <= mirror->now)
            add_line(&finding->lines,
                     "It may use only what reservation %s holds, and that has no room "
                     "for it now.",
                     shape->reservation->name);
        return;
    }
    node_list nodes = {0};
    bool has_room = !short_in_pool && fit_cache_place(fit, &nodes);
    if (shape->queue->preemptible) {
        explain_scavenging(finding, has_room);
    } else {
        if (has_room)
            explain_conflict(finding, &nodes);
        explain_wait(finding);
    }
    vec_free(&nodes);
}

static void put_distinct_nodes(const struct finding *finding, struct writer *out)
{
    const struct cluster *cluster = &finding->mirror->cluster;
    AUTO_BITMAP struct bitmap named = bitmap_empty(cluster->nodes.count);
    size_t count = 0;
    put_list(out, KEY(member_finding, nodes));
    vec_each(node, &finding->estimate->nodes) {
        if (!bitmap_has(&named, *node) && count++ < MAX_NODES_NAMED)
            put_str(out, NULL, cluster->nodes.items[*node]->name);
        bitmap_put(&named, *node, true);
    }
    put_end(out);
}

static void put_finding(const struct finding *finding, struct writer *out)
{
    const struct offer *estimate = finding->estimate;
    const struct cluster *cluster = &finding->mirror->cluster;
    struct shape *shape = finding->member->shape;
    enum sharing_word word = shape_request(finding->mirror, shape)->place.word;
    AUTO_PROPS props whole =
        estimate->member ? whole_nodes_charge(cluster, shape, &estimate->nodes) : (props){0};
    int64_t price = whole.count ? budget_price(finding->mirror, shape, &whole) : UNPAYABLE;
    BEGIN_PART(out, NULL, member_finding,
               {finding->member->number, finding->never,
                .start = {estimate->member != NULL, estimate->start},
                .may_take_whole = cluster->whole_for[word] > 0,
                .whole_price = {price != UNPAYABLE, price}});
    put_strings(out, KEY(member_finding, lines), &finding->lines);
    if (estimate->member)
        put_distinct_nodes(finding, out);
    put_end(out);
}

/* The number of the member that the set waits for although this one could start, or 0. */
static int64_t faster_member(const struct finding *finding)
{
    if (!finding->member->candidate->by_finish || !finding->member->shape->queue->started ||
        finding->member->shape->queue->preemptible)
        return 0;
    if (finding->own)
        return finding->own->member;
    struct choice choice = {.mirror = finding->mirror};
    const struct member *faster = depth_for(finding->mirror, finding->member)
                                      ? choice_worth_awaiting(&choice, &finding->offer)
                                      : NULL;
    choice_free(&choice);
    return faster ? faster->number : 0;
}

/* An array that max_run_subjobs stops is upcoming, and no candidate. */
static bool is_at_its_most(const struct mirror *mirror, const struct candidate *job)
{
    return job->most == 0 || (job->most > 0 && candidate_find(mirror->upcoming, job->key) &&
                              !candidate_find(mirror->candidates, job->key));
}

/* A job that no pass has seen may find room at once, which only the calendar can tell. */
static void weigh_at_once(struct finding *finding, struct offer *expected)
{
    const struct member *member = finding->member;
    struct mirror *mirror = finding->mirror;
    if (!finding->offer.member || finding->offer.start > mirror->now || member->from ||
        member->candidate->count > 1 || is_at_its_most(mirror, member->candidate))
        return;
    offer_assign(finding->estimate, &finding->offer);
    int64_t faster = faster_member(finding);
    if (faster)
        add_line(&finding->lines, "It is not used, since member %d is expected to %s.", (int)faster,
                 member->candidate->by_delay
                     ? "cost this job and others less time in all (job_set_pick=least_delay)"
                     : "finish sooner (job_set_pick=earliest_finish)");
    if (member->shape->queue->started &&
        !candidate_find(mirror->candidates, member->candidate->key) &&
        (expected->member == member || mirror->now < offer_deadline(expected, member)))
        offer_assign(expected, &finding->offer);
}

static void answer_for(struct mirror *mirror, const struct member *member, bool brief,
                       struct job_estimate *result, struct writer *out)
{
    struct finding finding = {
        .mirror = mirror,
        .member = member,
        .own = top_jobs_find(&mirror->top_jobs, member->candidate->key),
        .brief = brief,
        .estimate = &result->members[member - member->candidate->members],
        .in_line = result->ahead + member->candidate->count,
        .further_back = result->more_ahead,
    };
    lift_later_places(&finding);
    investigate(&finding);
    vec_each(entry, &mirror->top_jobs.entries)
        calendar_lay(mirror->calendar, &(*entry)->booking);
    weigh_at_once(&finding, &result->expected);
    put_finding(&finding, out);
    strings_free(&finding.lines);
    vec_free(&finding.offer.nodes);
}

void why_set_turns(struct mirror *mirror, struct candidate *asked)
{
    const struct candidate *known = candidate_find(mirror->candidates, asked->key);
    if (known)
        asked->standing = known->standing;
    priority_set_turns(mirror, asked);
}

void put_why(struct mirror *mirror, struct candidate *asked, struct job_estimate *result,
             struct writer *out)
{
    uint64_t work_before = expr_work();
    why_set_turns(mirror, asked);
    put_list(out, KEY(why_answer, members));
    member_each(member, asked)
        answer_for(mirror, member, expr_work() - work_before > MAX_WHY_NODES_WORK, result, out);
    put_end(out);
    if (result->expected.member)
        PUT_FIELDS(
            out, why_answer,
            {.member = result->expected.member->number, .start = GIVEN(result->expected.start)});
}
