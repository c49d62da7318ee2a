#include "sched/policy/estimates.h"

#include "sched/policy/pass.h"
#include "sched/policy/wait_list.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

enum {
    /* With WAIT_LIST_JOBS, this keeps the message small enough for the server's loop. */
    MOST_NODES_NAMED = 20000,

    WORK_FOR_A_JOB = 1000,
    WORK_PER_STEP = 3 * 1000 * 1000,
};

enum purpose {
    FOR_LISTING,
    FOR_JOB,
    FOR_BACKLOG,
};

/* A job that is not yet in play. The rank of its turn is when it will be. */
struct latecomer {
    struct turn_item item;
    const struct waiter *waiter;
};

struct kept_start {
    struct job_key key;
    struct offer offer;
};

struct estimator {
    struct mirror *mirror;
    uint64_t arrangement, rules_stamp; /* the mirror's when it began */
    enum purpose purpose;
    bool focused; /* it ends with the job of that key */
    struct job_key focus;
    const struct candidate *asked;

    struct wait_list line;
    struct plan plan; /* its calendar is NULL until the line is known */
    size_t next;      /* the first waiter that is neither laid out nor among the latecomers */
    struct latecomer *latecomers;
    turn_heap coming;
    int64_t admit_until; /* those that come by then go before the next waiter */
    bool done;

    /* The waiters that are being laid out, or NULL. They are alike, and unless there is just one,
     * each starts once. */
    const struct waiter *group;
    size_t group_size;
    struct layout layout;

    VEC(struct kept_start) starts;
    size_t nodes_kept;
    struct job_estimate result;
};

static struct estimator *estimator_create(struct mirror *mirror, enum purpose purpose,
                                          struct candidate *focus)
{
    struct estimator *estimator = NEW(struct estimator);
    *estimator = (struct estimator){
        .mirror = mirror,
        .arrangement = mirror->cluster.arrangement,
        .rules_stamp = mirror->rules_stamp,
        .purpose = purpose,
        .focused = focus != NULL,
        .focus = focus ? focus->key : (struct job_key){0},
        .line = wait_list_begin(mirror, focus, purpose == FOR_JOB),
    };
    return estimator;
}

struct estimator *estimator_for_listing(struct mirror *mirror, const struct job_key *only)
{
    struct candidate *focus = only ? waiting_job_of(mirror, *only) : NULL;
    struct estimator *estimator = estimator_create(mirror, FOR_LISTING, focus);
    estimator->done = (only && !focus) || !is_scheduling(mirror);
    return estimator;
}

struct estimator *estimator_for_job(struct mirror *mirror, struct candidate *job)
{
    struct estimator *estimator = estimator_create(mirror, FOR_JOB, job);
    estimator->asked = job;
    estimator->result.members = xcalloc(job->member_count, sizeof(struct offer));
    return estimator;
}

struct estimator *estimator_for_backlog(struct mirror *mirror)
{
    return estimator_create(mirror, FOR_BACKLOG, NULL);
}

bool estimator_is_void(const struct estimator *estimator)
{
    return estimator->arrangement != estimator->mirror->cluster.arrangement ||
           estimator->rules_stamp != estimator->mirror->rules_stamp;
}

uint64_t estimator_work(const struct estimator *estimator)
{
    return estimator->plan.work + WORK_FOR_A_JOB * estimator->line.visits;
}

void estimator_free(struct estimator *estimator)
{
    if (!estimator)
        return;
    layout_free(&estimator->layout);
    if (estimator->plan.calendar)
        plan_end(&estimator->plan);
    vec_each(start, &estimator->starts)
        vec_free(&start->offer.nodes);
    vec_free(&estimator->starts);
    for (size_t i = 0; estimator->asked && i < estimator->asked->member_count; i++)
        vec_free(&estimator->result.members[i].nodes);
    free(estimator->result.members);
    vec_free(&estimator->result.expected.nodes);
    vec_free(&estimator->coming);
    free(estimator->latecomers);
    wait_list_free(&estimator->line);
    free(estimator);
}

/* What it finds. */

static bool is_of_focus(const struct estimator *estimator, const struct waiter *waiter)
{
    return estimator->focused && job_key_equal(waiter->job->key, estimator->focus);
}

/* A listing shows a job's first start, and a question is about its last. */
static bool is_focus(const struct estimator *estimator, const struct waiter *waiter)
{
    return is_of_focus(estimator, waiter) && !(estimator->asked && waiter->goes_on);
}

/* One that a run limit stops has none, since the limit decides who overtakes it meanwhile. */
static bool has_estimate(struct mirror *mirror, const struct offer *offer, int64_t start)
{
    struct limit_breach breach;
    return start < INDEFINITE && run_limits_admit(mirror, offer->member, &breach) &&
           whole_nodes_are_allowed(mirror, offer, &breach);
}

static void keep_start(struct estimator *estimator, struct job_key key, const struct offer *offer,
                       int64_t start)
{
    if (!has_estimate(estimator->mirror, offer, start))
        return;
    struct kept_start kept = {key, {.member = offer->member, .start = start}};
    if (estimator->nodes_kept < MOST_NODES_NAMED)
        node_list_assign(&kept.offer.nodes, &offer->nodes);
    estimator->nodes_kept += kept.offer.nodes.count;
    vec_push(&estimator->starts, kept);
}

/* Deals the tracks' starts out to the jobs, the earliest first. */
static void deal_starts(struct estimator *estimator, const struct waiter *waiters, size_t count,
                        const track_list *tracks)
{
    turn_heap next = {0};
    for (size_t i = 0; i < tracks->count; i++) {
        struct track *track = tracks->items[i];
        track->next.turn = (struct turn){.rank = track->offer.start, .job = (int64_t)i};
        if (track->starts)
            turn_heap_put(&next, &track->next);
    }
    for (size_t i = 0; i < count && next.count; i++) {
        struct track *track = (struct track *)turn_heap_first(&next);
        if (!waiters[i].continues)
            keep_start(estimator, waiters[i].job->key, &track->offer, track->next.turn.rank);
        int64_t dealt = ++track->next.turn.subjob;
        track->next.turn.rank = track->offer.start + dealt / track->width * track->offer.duration;
        if (dealt < track->starts)
            turn_heap_put(&next, &track->next);
        else
            turn_heap_remove(&next, &track->next);
    }
    vec_free(&next);
}

static void note_estimate(struct estimator *estimator, const track_list *tracks, int64_t last)
{
    struct job_estimate *result = &estimator->result;
    const struct candidate *asked = estimator->asked;
    struct mirror *mirror = estimator->mirror;
    vec_each(track, tracks) {
        const struct offer *offer = &(*track)->offer;
        int64_t rounds = ((*track)->starts - 1) / (*track)->width;
        if ((*track)->starts && offer->start + rounds * offer->duration == last &&
            has_estimate(mirror, offer, last))
            offer_assign(&result->expected, offer);
    }
    result->expected.start = last;
    member_each(member, asked) {
        struct offer *offer = &result->members[member - asked->members];
        if (member == result->expected.member)
            offer_assign(offer, &result->expected);
        else if (asked->count > 1 || turn_is_barred(&member->item.turn) ||
                 !plan_offer(&estimator->plan, member, INDEFINITE, offer) ||
                 !has_estimate(mirror, offer, offer->start))
            offer->member = NULL;
    }
}

void estimator_put_starts(const struct estimator *estimator, const char *key, struct writer *out)
{
    put_list(out, key);
    vec_each(start, &estimator->starts) {
        const struct offer *offer = &start->offer;
        BEGIN_PART(out, NULL, expected_start,
                   {start->key, offer->member->number, .start = offer->start});
        if (offer->nodes.count)
            put_nodes(out, KEY(expected_start, nodes), &estimator->mirror->cluster, &offer->nodes);
        put_end(out);
    }
    put_end(out);
}

struct job_estimate *estimator_result(struct estimator *estimator)
{
    return &estimator->result;
}

struct plan *estimator_plan(struct estimator *estimator)
{
    return &estimator->plan;
}

/* Laying out. */

static bool is_plain(const struct estimator *estimator, const struct waiter *waiter)
{
    const struct candidate *job = waiter->job;
    return waiter->count == 1 && !waiter->from && job->member_count == 1 && job->most < 0 &&
           !is_of_focus(estimator, waiter) &&
           !top_jobs_find(&estimator->mirror->top_jobs, job->key);
}

static size_t count_alike(const struct estimator *estimator, const struct waiter *first)
{
    const struct waiter *end = estimator->line.waiters.items + estimator->line.waiters.count;
    const struct waiter *next = first;
    while (next < end && is_plain(estimator, next) &&
           next->job->members->shape == first->job->members->shape &&
           memcmp(&next->job->identity, &first->job->identity, sizeof(struct job_owner)) == 0)
        next++;
    return next > first ? (size_t)(next - first) : 1;
}

/* The first that comes into play by then, or NULL. */
static struct latecomer *first_latecomer(const struct estimator *estimator, int64_t until)
{
    struct turn_item *first = turn_heap_first(&estimator->coming);
    return first && first->turn.rank <= until ? (struct latecomer *)first : NULL;
}

/* Passes over the waiters that are not in play. NULL at the end of the line. */
static const struct waiter *next_in_play(struct estimator *estimator)
{
    for (; estimator->next < estimator->line.waiters.count; estimator->next++) {
        const struct waiter *waiter = &estimator->line.waiters.items[estimator->next];
        struct latecomer *latecomer = &estimator->latecomers[estimator->next];
        if (!waiter->from)
            return waiter;
        *latecomer = (struct latecomer){
            {.turn = {.rank = waiter->from, .job = (int64_t)estimator->next}}, waiter};
        turn_heap_put(&estimator->coming, &latecomer->item);
    }
    return NULL;
}

/* False if none is left. */
static bool begin_group(struct estimator *estimator)
{
    const struct waiter *first = next_in_play(estimator);
    if (!first && estimator->line.complete && estimator->purpose != FOR_BACKLOG)
        estimator->admit_until = END_OF_TIME;
    struct latecomer *latecomer = first_latecomer(estimator, estimator->admit_until);
    if (latecomer) {
        turn_heap_remove(&estimator->coming, &latecomer->item);
        first = latecomer->waiter;
    } else {
        estimator->admit_until = 0;
    }
    if (!first)
        return false;
    estimator->group = first;
    estimator->group_size = count_alike(estimator, first);
    estimator->layout =
        (struct layout){.job = first->job, .count = first->count * (int64_t)estimator->group_size};
    return true;
}

static void book_group(struct estimator *estimator)
{
    const struct waiter *group = estimator->group;
    const struct layout *layout = &estimator->layout;
    bool at_focus = is_focus(estimator, group);
    if (estimator->purpose == FOR_JOB && at_focus)
        note_estimate(estimator, &layout->tracks, layout->last);
    if (estimator->purpose == FOR_LISTING && at_focus == estimator->focused)
        deal_starts(estimator, group, estimator->group_size, &layout->tracks);
    plan_book(&estimator->plan, &layout->tracks);
    estimator->next += group->from ? 0 : estimator->group_size;
    estimator->done = at_focus || plan_is_spent(&estimator->plan);
}

/* A job that is not in play keeps out only those behind it that start after it has come into play.
 * If there is any such, it goes first, and the group is laid out again. */
static void end_group(struct estimator *estimator)
{
    int64_t last = estimator->layout.last;
    if (!estimator->group->from && last < INDEFINITE && first_latecomer(estimator, last))
        estimator->admit_until = last;
    else
        book_group(estimator);
    layout_free(&estimator->layout);
    estimator->group = NULL;
}

/* Gives the focus's place among the waiters, or their count if it is too far back. */
static size_t count_ahead(struct estimator *estimator)
{
    struct job_estimate *result = &estimator->result;
    const struct wait_list *line = &estimator->line;
    size_t at = 0;
    for (; at < line->waiters.count && !is_focus(estimator, &line->waiters.items[at]); at++) {
        const struct waiter *waiter = &line->waiters.items[at];
        result->ahead += waiter->from || is_of_focus(estimator, waiter) ? 0 : waiter->count;
    }
    result->more_ahead = at == line->waiters.count;
    if (!line->waiters.count)
        result->ahead = line->least_ahead;
    return at;
}

/* How many of the waiters a plan can reach at best. */
static size_t find_reach(const struct estimator *estimator)
{
    const struct wait_list *line = &estimator->line;
    size_t at = 0;
    for (size_t searches = plan_most_searches(estimator->mirror);
         searches && at < line->waiters.count;) {
        const struct waiter *waiter = &line->waiters.items[at];
        searches -= !waiter->from && waiter->job->members->shape->queue->started &&
                    !top_jobs_find(&estimator->mirror->top_jobs, waiter->job->key);
        at += count_alike(estimator, waiter);
    }
    return at;
}

static void begin_plan(struct estimator *estimator)
{
    struct wait_list *line = &estimator->line;
    size_t reach = find_reach(estimator);
    estimator->done = estimator->focused && count_ahead(estimator) >= reach;
    if (estimator->done)
        return;
    wait_list_cut(line, reach);
    estimator->plan = plan_begin(estimator->mirror);
    estimator->latecomers = xcalloc(line->waiters.count, sizeof(struct latecomer));
    vec_each(waiter, &line->waiters)
        plan_pools_expect(&estimator->plan.pools, waiter->job);
}

bool estimator_step(struct estimator *estimator)
{
    struct plan *plan = &estimator->plan;
    plan->pause_at = plan->work + WORK_PER_STEP;
    if (!estimator->done && !plan->calendar) {
        if (!wait_list_step(&estimator->line))
            return false;
        begin_plan(estimator);
        if (estimator_work(estimator) > WORK_PER_STEP)
            return estimator->done;
        plan->pause_at = WORK_PER_STEP;
    }
    if (!estimator->done && !plan_prepare(plan))
        return false;
    while (!estimator->done && plan->work < plan->pause_at) {
        if (!estimator->group && !begin_group(estimator))
            estimator->done = true;
        else if (plan_find(plan, &estimator->layout))
            end_group(estimator);
    }
    return estimator->done;
}
