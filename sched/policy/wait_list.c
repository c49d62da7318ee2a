#include "sched/policy/wait_list.h"

#include "common/base/table.h"
#include "sched/policy/rotated_head.h"
#include "sched/state/prepare.h"
#include "sched/state/priority.h"

enum {
    VISITS_PER_STEP = 2000,
};

/* How far one owner's jobs of the head's last level have been read by their job priority. */
struct favourites {
    struct line_key next;
    UT_hash_handle hh;
};

struct candidate *waiting_job_of(struct mirror *mirror, struct job_key key)
{
    struct candidate *known = candidate_find(mirror->candidates, key);
    struct candidate *job = candidate_find(mirror->upcoming, key);
    if (!job)
        return known && known->in_line ? known : NULL;
    if (!job->in_line || !prepare_job(mirror, job))
        return NULL;
    order_move(&mirror->order, job, known ? known->standing : job->rank);
    return job;
}

/* Its `job` is NULL if no start of it is left, or none is possible. It goes by what priority_lead
 * last found, since asking again for all jobs could take too long for one step. */
static struct waiter waiter_of(struct mirror *mirror, struct candidate *job)
{
    const struct member *lead = job->members, *end = lead + job->member_count;
    while (lead < end && (lead->shape->feasibility == INFEASIBLE ||
                          turn_is_barred(&lead->item.turn) || lead->shape->queue->preemptible))
        lead++;
    const struct candidate *known =
        job->upcoming ? candidate_find(mirror->candidates, job->key) : job;
    int64_t count = job->count - (known ? known->proposed : 0);
    if (lead == end || count <= 0)
        return (struct waiter){0};
    struct waiter waiter = {lead->item.turn, job, count, .from = lead->from};
    member_each(member, job)
        if (member->from < waiter.from && !member->shape->queue->preemptible &&
            shape_could_run(mirror, member->shape))
            waiter.from = member->from;
    return waiter;
}

/* Where the head ends. */

static bool is_peer(const struct member *member, const struct waiter *waiter)
{
    return member->candidate->identity.owner == waiter->job->identity.owner &&
           turns_are_level(&member->item.turn, &waiter->turn);
}

/* Its peers, in the order in which they get their owner's turns, and then others. */
static struct line_walk peers_of(const struct mirror *mirror, const struct waiter *waiter)
{
    return line_by_owner(
        &mirror->order.line,
        (struct line_key){waiter->job->identity.owner, INT64_MAX, level_start(&waiter->turn)});
}

/* The latest turn that it may get in exchange for its own. */
static struct turn latest_turn(const struct mirror *mirror, const struct waiter *waiter)
{
    struct line_walk walk = peers_of(mirror, waiter);
    const struct member *first = line_next(&walk);
    struct turn turn = waiter->turn;
    if (first && is_peer(first, waiter) && first->candidate->priority > waiter->job->priority)
        turn.rank = INT64_MAX;
    return turn;
}

/* Whether one of its owner's first `turns` turns at its level may go to it. */
static bool may_get_one_of(const struct mirror *mirror, const struct waiter *waiter, size_t turns)
{
    struct line_walk walk = peers_of(mirror, waiter);
    int64_t priority = waiter->job->priority;
    for (size_t visits = 0; turns && visits < WAIT_LIST_VISITS; visits++) {
        const struct member *peer = line_next(&walk);
        if (!peer || !is_peer(peer, waiter) || peer->candidate->priority < priority ||
            (peer->candidate->priority == priority &&
             !turn_before(&peer->item.turn, &waiter->turn)))
            return true;
        turns -= counts_as_a_job(mirror, peer);
    }
    return turns > 0;
}

/* Sets `last`, and gives whether the focus, which may be NULL, could be in the head. A job that is
 * not in play may start after any behind it. */
static bool measure_head(struct wait_list *list, const struct waiter *focus)
{
    const struct mirror *mirror = list->mirror;
    struct line_walk walk = line_by_turn(&mirror->order.line, NULL);
    const struct turn end = focus ? latest_turn(mirror, focus) : (struct turn){0};
    const struct member *member = NULL;
    size_t peers = 0;
    for (struct head_size size = {0}; !is_past_all(mirror, member = line_next(&walk));) {
        if (focus && !focus->from && turn_before(&end, &member->item.turn))
            break;
        if (head_is_full(&size))
            return !focus || !turn_before(&list->last, &focus->turn) ||
                   may_get_one_of(mirror, focus, peers);
        list->last = member->item.turn;
        if (!head_count(&size, mirror, member))
            continue;
        peers += focus && is_peer(member, focus);
        list->least_ahead += !member->candidate->upcoming;
    }
    list->complete = is_past_all(mirror, member);
    if (focus && (!list->complete || turn_before(&list->last, &end)))
        list->last = end;
    return true;
}

/* False if none is left. */
static bool begin_segment(struct wait_list *list)
{
    if (list->segments_begun == list->segments.count)
        return false;
    const struct segment *segment = &list->segments.items[list->segments_begun++];
    list->next = segment->first;
    list->last = segment->last;
    table_clear(list->favourites, free);
    return true;
}

struct wait_list wait_list_begin(struct mirror *mirror, struct candidate *focus, bool is_asked)
{
    struct wait_list list = {.mirror = mirror, .asked = is_asked ? focus : NULL};
    struct line_walk walk = line_by_turn(&mirror->order.line, NULL);
    const struct member *first = line_next(&walk);
    first = is_past_all(mirror, first) ? NULL : first;
    struct waiter own =
        focus && priority_lead(mirror, focus) ? waiter_of(mirror, focus) : (struct waiter){0};
    if (focus ? !own.job : !first)
        return list;
    list.next = list.last = first ? first->item.turn : own.turn;
    if (mirror->rotation.on) {
        rotated_head_measure(&list);
        begin_segment(&list);
    }
    list.choosing = mirror->rotation.on || measure_head(&list, focus ? &own : NULL);
    mirror->renewal.pauses += list.choosing;
    return list;
}

/* Choosing the jobs. */

static bool is_in_head(const struct wait_list *list, const struct turn *turn)
{
    return !turn_before(&list->last, turn);
}

static bool leads_its_job(struct mirror *mirror, const struct member *member)
{
    struct candidate *job = member->candidate;
    return (!job->upcoming || prepare_job(mirror, job)) && priority_lead(mirror, job) == member;
}

static struct line_key *next_favourite(struct wait_list *list, const char *owner)
{
    struct favourites *favourites = table_find_key(list->favourites, owner);
    if (!favourites) {
        favourites = NEW(struct favourites);
        favourites->next = (struct line_key){owner, INT64_MAX, level_start(&list->last)};
        HASH_ADD_PTR(list->favourites, next.owner, favourites);
    }
    return &favourites->next;
}

/* The head may end within a level. Then each turn of that level may go to a job behind the head
 * that has a higher job priority, so one such is chosen too. False if the step is over first. */
static bool choose_favourite(struct wait_list *list, const struct candidate *lender,
                             const struct turn *turn, size_t most_visits)
{
    if (list->complete || list->visits > WAIT_LIST_VISITS || !turns_are_level(turn, &list->last))
        return true;
    struct line_key *next = next_favourite(list, lender->identity.owner);
    if (next->priority <= lender->priority)
        return true;
    struct line_walk walk = line_by_owner(&list->mirror->order.line, *next);
    for (bool chosen = false;; list->visits++) {
        const struct member *member = line_next(&walk);
        if (!member || member->candidate->identity.owner != next->owner ||
            !turns_are_level(&member->item.turn, turn)) {
            next->priority = INT64_MIN;
            return true;
        }
        *next = (struct line_key){next->owner, member->candidate->priority, member->item.turn};
        if (chosen || next->priority <= lender->priority)
            return true;
        if (list->visits > most_visits)
            return false;
        chosen = !is_in_head(list, &member->item.turn) && leads_its_job(list->mirror, member);
        if (chosen)
            vec_push(&list->keys, member->candidate->key);
    }
}

/* False if the step is over first. */
static bool choose_jobs(struct wait_list *list, size_t most_visits)
{
    struct mirror *mirror = list->mirror;
    struct line_walk walk = line_by_turn(&mirror->order.line, &list->next);
    for (const struct member *member = NULL;
         (member = line_next(&walk)) && is_in_head(list, &member->item.turn);) {
        list->next = member->item.turn;
        if (++list->visits > most_visits)
            return false;
        if (!leads_its_job(mirror, member))
            continue;
        if (!choose_favourite(list, member->candidate, &member->item.turn, most_visits))
            return false;
        vec_push(&list->keys, member->candidate->key);
    }
    struct waiter asked = list->asked ? waiter_of(mirror, list->asked) : (struct waiter){0};
    return !asked.job || !is_in_head(list, &asked.turn) ||
           choose_favourite(list, asked.job, &asked.turn, SIZE_MAX);
}

static void end_choice(struct wait_list *list)
{
    list->mirror->renewal.pauses -= list->choosing;
    list->choosing = false;
    vec_free(&list->keys);
    vec_free(&list->segments);
    table_clear(list->favourites, free);
}

/* Putting them in order. */

static int by_turn(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    return turn_before(&a->turn, &b->turn) ? -1 : turn_before(&b->turn, &a->turn);
}

/* Of pointers into the waiters, which are in the order of their turns. */
static int by_owner(const void *left, const void *right)
{
    const struct waiter *a = *(struct waiter *const *)left, *b = *(struct waiter *const *)right;
    if (a->job->identity.owner != b->job->identity.owner)
        return (uintptr_t)a->job->identity.owner < (uintptr_t)b->job->identity.owner ? -1 : 1;
    return (a > b) - (a < b);
}

static int by_job_priority(const void *left, const void *right)
{
    const struct waiter *a = left, *b = right;
    if (turns_are_level(&a->turn, &b->turn) && a->job->priority != b->job->priority)
        return a->job->priority > b->job->priority ? -1 : 1;
    return by_turn(a, b);
}

/* One owner's turns go to that owner's jobs by their priority. */
static void exchange_among(struct waiter *const *own, size_t count)
{
    AUTO_FREE struct waiter *sorted = xcalloc(count, sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = *own[i];
    qsort(sorted, count, sizeof *sorted, by_job_priority);
    for (size_t i = 0; i < count; i++) {
        sorted[i].turn = own[i]->turn;
        *own[i] = sorted[i];
    }
}

static void exchange_turns(struct waiter *waiters, size_t count)
{
    AUTO_FREE struct waiter **places = xcalloc(count, sizeof(struct waiter *));
    for (size_t i = 0; i < count; i++)
        places[i] = &waiters[i];
    qsort((void *)places, count, sizeof(struct waiter *), by_owner);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count &&
               places[end]->job->identity.owner == places[first]->job->identity.owner)
            end++;
        exchange_among(places + first, end - first);
    }
}

static void add_waiter(struct wait_list *list, struct candidate *job)
{
    struct waiter waiter = job && !job->listed ? waiter_of(list->mirror, job) : (struct waiter){0};
    if (!waiter.job)
        return;
    job->listed = true;
    job->loans++;
    vec_push(&list->waiters, waiter);
}

void wait_list_cut(struct wait_list *list, size_t count)
{
    list->complete &= list->waiters.count <= count;
    while (list->waiters.count > count)
        candidate_free(&list->mirror->catalog, list->waiters.items[--list->waiters.count].job);
}

static void take_jobs(struct wait_list *list)
{
    bool has_priorities = false;
    vec_each(key, &list->keys)
        if (!list->asked || !job_key_equal(*key, list->asked->key))
            add_waiter(list, waiting_job_of(list->mirror, *key));
    add_waiter(list, list->asked);
    vec_each(waiter, &list->waiters) {
        waiter->job->listed = false;
        has_priorities |= waiter->job->priority != list->waiters.items->job->priority;
    }
    if (list->waiters.count)
        qsort(list->waiters.items, list->waiters.count, sizeof(struct waiter), by_turn);
    if (has_priorities)
        exchange_turns(list->waiters.items, list->waiters.count);
    if (list->mirror->rotation.on) {
        rotated_head_deal(list);
        return;
    }
    while (!list->complete && list->waiters.count &&
           !is_in_head(list, &list->waiters.items[list->waiters.count - 1].turn))
        wait_list_cut(list, list->waiters.count - 1);
}

bool wait_list_step(struct wait_list *list)
{
    if (!list->choosing)
        return true;
    size_t most_visits = list->visits + VISITS_PER_STEP;
    do {
        if (!choose_jobs(list, most_visits))
            return false;
    } while (begin_segment(list));
    take_jobs(list);
    end_choice(list);
    return true;
}

void wait_list_free(struct wait_list *list)
{
    end_choice(list);
    wait_list_cut(list, 0);
    vec_free(&list->waiters);
}
