#include "sched/policy/estimates.h"

#include "sched/policy/pass.h"
#include "sched/state/bookings.h"
#include "sched/state/prepare.h"
#include "sched/state/priority.h"
#include "sched/state/run_limits.h"
#include "sched/state/whole_nodes.h"

enum {
    /* These two keep the message small enough for the server's loop. */
    MOST_JOBS = 20000,
    MOST_SIZE_WITH_NODES = 256 << 10,

    WORK_FOR_A_JOB = 1000,
};

struct waiter {
    struct turn turn;
    const struct candidate *job;
    int64_t count; /* of its starts */
    int64_t from;  /* the first moment at which a member is in play, or 0 */
};

typedef VEC(struct waiter) wait_list;

/* A job that is not yet in play. The rank of its turn is when it will be. */
struct latecomer {
    struct turn_item item;
    const struct waiter *waiter;
};

struct estimator {
    struct plan *plan;
    struct writer *out; /* for all estimates, or NULL */
    size_t out_from;
    const struct candidate *asked; /* it ends with this one, unless NULL */
    struct job_estimate *result;
    turn_heap latecomers;
    size_t jobs;
    bool done;
};

/* A job has the turn of its first member that could ever run. */
static void add_waiter(struct mirror *mirror, const struct candidate *job, int64_t count,
                       wait_list *line)
{
    struct waiter waiter = {.count = count};
    member_each(member, job) {
        if (fit_cache_feasibility(shape_fit_cache(mirror, member->shape), mirror->idle) ==
            INFEASIBLE)
            continue;
        if (!waiter.job)
            waiter = (struct waiter){member->item.turn, job, count, member->from};
        waiter.from = member->from < waiter.from ? member->from : waiter.from;
        if (!waiter.from)
            break;
    }
    if (waiter.job && count > 0)
        vec_push(line, waiter);
}

static void add_upcoming(struct mirror *mirror, struct candidate *job, wait_list *line)
{
    const struct candidate *known = candidate_find(mirror->candidates, job->key);
    if (!job->in_line || !prepare_job(mirror, job))
        return;
    order_move(&mirror->order, job, known ? known->standing : job->rank);
    add_waiter(mirror, job, job->count - (known ? known->proposed : 0), line);
}

static int by_turn(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    return turn_before(&a->turn, &b->turn) ? -1 : turn_before(&b->turn, &a->turn);
}

static int by_owner(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    int owners = strcmp(a->job->identity.owner, b->job->identity.owner);
    return owners ? owners : by_turn(a, b);
}

static int by_job_priority(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    if (a->job->identity.owner == b->job->identity.owner && turns_are_level(&a->turn, &b->turn) &&
        a->job->priority != b->job->priority)
        return a->job->priority > b->job->priority ? -1 : 1;
    return by_owner(a, b);
}

/* Each owner's turns go to that owner's jobs by their priority. */
static void exchange_turns(wait_list *line)
{
    AUTO_FREE struct turn *turns = xcalloc(line->count, sizeof *turns);
    qsort(line->items, line->count, sizeof(struct waiter), by_owner);
    for (size_t i = 0; i < line->count; i++)
        turns[i] = line->items[i].turn;
    qsort(line->items, line->count, sizeof(struct waiter), by_job_priority);
    for (size_t i = 0; i < line->count; i++)
        line->items[i].turn = turns[i];
}

static bool is_replaced(const struct candidate *job, const struct candidate *asked)
{
    return asked && job_key_equal(job->key, asked->key);
}

/* All that waits, in the order in which passes would serve it. `asked` may be NULL. It has its
 * turns, and stands in for the job of its key. */
static wait_list wait_list_make(struct mirror *mirror, const struct candidate *asked)
{
    wait_list line = {0};
    bool has_priorities = false;
    table_each(job, mirror->candidates)
        if (!job->put_off && !is_replaced(job, asked) &&
            !candidate_find(mirror->upcoming, job->key))
            add_waiter(mirror, job, job->count - job->proposed, &line);
    table_each(job, mirror->upcoming)
        if (!is_replaced(job, asked))
            add_upcoming(mirror, job, &line);
    if (asked)
        add_waiter(mirror, asked, asked->count, &line);
    vec_each(waiter, &line)
        has_priorities |= waiter->job->priority != 0;
    if (has_priorities)
        exchange_turns(&line);
    if (line.count)
        qsort(line.items, line.count, sizeof(struct waiter), by_turn);
    return line;
}

/* One that a run limit stops has none, since the limit decides who overtakes it meanwhile. */
static bool has_estimate(struct mirror *mirror, const struct offer *offer, int64_t start)
{
    struct limit_breach breach;
    return start < INDEFINITE && run_limits_admit(mirror, offer->member, &breach) &&
           whole_nodes_are_allowed(mirror, offer, &breach);
}

static void put_estimate(const struct estimator *estimator, struct job_key key,
                         const struct offer *offer, int64_t start)
{
    struct writer *out = estimator->out;
    if (!has_estimate(estimator->plan->mirror, offer, start))
        return;
    BEGIN_PART(out, NULL, expected_start, {key, offer->member->number, .start = start});
    if (offer->nodes.count && out->buf.size - estimator->out_from < MOST_SIZE_WITH_NODES)
        put_nodes(out, KEY(expected_start, nodes), &estimator->plan->mirror->cluster,
                  &offer->nodes);
    put_end(out);
}

/* Deals the tracks' starts out to the jobs, the earliest first. */
static void put_estimates(const struct estimator *estimator, const struct waiter *waiters,
                          size_t count, const track_list *tracks)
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
        put_estimate(estimator, waiters[i].job->key, &track->offer, track->next.turn.rank);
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
    struct job_estimate *result = estimator->result;
    const struct candidate *asked = estimator->asked;
    struct mirror *mirror = estimator->plan->mirror;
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
        else if (asked->count > 1 || !plan_offer(estimator->plan, member, INDEFINITE, offer) ||
                 !has_estimate(mirror, offer, offer->start))
            offer->member = NULL;
    }
    estimator->done = true;
}

static bool admit_latecomers(struct estimator *estimator, int64_t until);

/* The waiters are alike, and unless there is just one, each starts once. */
static void estimate_alike(struct estimator *estimator, const struct waiter *waiters, size_t count)
{
    struct plan *plan = estimator->plan;
    const struct top_job *place = top_jobs_find(&plan->mirror->top_jobs, waiters->job->key);
    int64_t starts = waiters->count * (int64_t)count, last = 0;
    track_list tracks = {0};
    do {
        tracks_free(&tracks);
        last = plan_find(plan, waiters->job, place, starts, &tracks);
    } while (!waiters->from && last < INDEFINITE && admit_latecomers(estimator, last));

    if (waiters->job == estimator->asked)
        note_estimate(estimator, &tracks, last);
    if (estimator->out)
        put_estimates(estimator, waiters, count, &tracks);
    plan_book(plan, &tracks);
    tracks_free(&tracks);
    estimator->jobs += count;
    estimator->done |= estimator->jobs >= MOST_JOBS || plan_is_spent(plan);
}

/* A job that is not in play keeps out only those behind it that start after it has come into play.
 * True if there was any. */
static bool admit_latecomers(struct estimator *estimator, int64_t until)
{
    bool any = false;
    for (struct turn_item *first = NULL;
         !estimator->done && (first = turn_heap_first(&estimator->latecomers)) &&
         first->turn.rank <= until;
         any = true) {
        turn_heap_remove(&estimator->latecomers, first);
        estimate_alike(estimator, ((struct latecomer *)first)->waiter, 1);
    }
    return any;
}

static bool is_plain(const struct estimator *estimator, const struct waiter *waiter)
{
    const struct candidate *job = waiter->job;
    return waiter->count == 1 && !waiter->from && job->member_count == 1 && job->most < 0 &&
           job != estimator->asked && !top_jobs_find(&estimator->plan->mirror->top_jobs, job->key);
}

static size_t count_alike(const struct estimator *estimator, const struct waiter *first,
                          const struct waiter *end)
{
    const struct waiter *next = first;
    while (next < end && estimator->jobs + (size_t)(next - first) < MOST_JOBS &&
           is_plain(estimator, next) && next->job->members->shape == first->job->members->shape &&
           memcmp(&next->job->identity, &first->job->identity, sizeof(struct job_owner)) == 0)
        next++;
    return next > first ? (size_t)(next - first) : 1;
}

static int64_t count_ahead(const wait_list *line, const struct candidate *job)
{
    int64_t ahead = 0;
    vec_each(waiter, line) {
        if (waiter->job == job)
            break;
        ahead += waiter->from ? 0 : waiter->count;
    }
    return ahead;
}

static void estimate_all(struct estimator *estimator, bool with_latecomers)
{
    struct plan *plan = estimator->plan;
    wait_list line = wait_list_make(plan->mirror, estimator->asked);
    AUTO_FREE struct latecomer *latecomers = xcalloc(line.count, sizeof *latecomers);
    for (size_t i = 0, count = 0; i < line.count && !estimator->done; i += count) {
        const struct waiter *waiter = &line.items[i];
        count = count_alike(estimator, waiter, line.items + line.count);
        latecomers[i] = (struct latecomer){{{.rank = waiter->from, .job = (int64_t)i}, 0}, waiter};
        if (waiter->from)
            turn_heap_put(&estimator->latecomers, &latecomers[i].item);
        else
            estimate_alike(estimator, waiter, count);
    }
    if (with_latecomers)
        admit_latecomers(estimator, END_OF_TIME);
    if (estimator->result)
        estimator->result->ahead = count_ahead(&line, estimator->asked);
    plan->work += WORK_FOR_A_JOB * line.count;
    vec_free(&estimator->latecomers);
    vec_free(&line);
}

void write_estimates(struct mirror *mirror, int64_t ask, struct writer *out)
{
    struct plan plan = plan_begin(mirror);
    frame_begin(out, SCHEMA(estimates_report)->op);
    put_list(out, KEY(estimates_report, jobs));
    if (is_scheduling(mirror))
        estimate_all(&(struct estimator){.plan = &plan, .out = out, .out_from = out->buf.size},
                     true);
    put_end(out);
    PUT_FIELDS(out, estimates_report, {.ask = ask, .work = (int64_t)plan.work});
    frame_end(out);
    plan_end(&plan);
}

struct job_estimate estimate_job(struct mirror *mirror, const struct candidate *job)
{
    struct plan plan = plan_begin(mirror);
    struct job_estimate result = {.members = xcalloc(job->member_count, sizeof(struct offer)),
                                  .member_count = job->member_count};
    estimate_all(&(struct estimator){.plan = &plan, .asked = job, .result = &result}, true);
    filter_budget_charge(&mirror->budget, job->identity.owner, plan.work);
    plan_end(&plan);
    return result;
}

void job_estimate_free(struct job_estimate *result)
{
    for (size_t i = 0; i < result->member_count; i++)
        vec_free(&result->members[i].nodes);
    free(result->members);
    vec_free(&result->expected.nodes);
}

void plan_backlog(struct plan *plan)
{
    estimate_all(&(struct estimator){.plan = plan}, false);
}
