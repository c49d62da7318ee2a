#include "sched/state/top_jobs.h"

#include <assert.h>

static void top_job_free(struct top_job *entry)
{
    booking_free(&entry->booking);
    vec_free(&entry->offer.nodes);
    free(entry);
}

/* These two take an entry that is in neither list. */

static void drop(struct top_jobs *top_jobs, struct top_job *entry)
{
    assert(top_jobs->by_key);
    HASH_DEL(top_jobs->by_key, entry);
    top_job_free(entry);
}

static void give_up(struct top_jobs *top_jobs, struct top_job *entry)
{
    calendar_lift(top_jobs->calendar, &entry->booking);
    calendar_note_gain(top_jobs->calendar, &entry->booking);
    drop(top_jobs, entry);
}

void top_jobs_forget(struct top_jobs *top_jobs)
{
    table_clear(top_jobs->by_key, top_job_free);
    vec_free(&top_jobs->entries);
    vec_free(&top_jobs->previous);
}

static bool has_node(const struct top_job *entry, size_t node)
{
    vec_each(own, &entry->offer.nodes)
        if (*own == node)
            return true;
    return false;
}

static void withdraw_from(struct top_jobs *top_jobs, top_job_list *list, const struct queue *queue,
                          size_t node)
{
    size_t kept = 0;
    vec_each(entry, list) {
        if (queue ? (*entry)->queue == queue : has_node(*entry, node))
            give_up(top_jobs, *entry);
        else
            list->items[kept++] = *entry;
    }
    top_jobs->all_doubted |= kept < list->count;
    list->count = kept;
}

void top_jobs_withdraw(struct top_jobs *top_jobs, const struct queue *queue, size_t node)
{
    withdraw_from(top_jobs, &top_jobs->entries, queue, node);
    withdraw_from(top_jobs, &top_jobs->previous, queue, node);
}

struct top_job *top_jobs_find(const struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job *entry = table_find_key(top_jobs->by_key, key);
    return entry && entry->booked ? entry : NULL;
}

/* If it is not the first, those that were ahead of it have gone or fallen behind. */
struct top_job *top_jobs_recall(struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job *entry = table_find_key(top_jobs->by_key, key);
    if (!entry || entry->booked)
        return NULL;
    for (struct top_job **ahead = &top_jobs->previous.items[top_jobs->previous.count - 1];
         *ahead != entry; ahead--) {
        if (!(*ahead)->overtaken)
            calendar_note_gain(top_jobs->calendar, &(*ahead)->booking);
        (*ahead)->overtaken = entry->doubted = true;
    }
    entry->doubted |= top_jobs->all_doubted;
    return entry;
}

void top_jobs_doubt(struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job *entry = table_find_key(top_jobs->by_key, key);
    if (!entry)
        return;
    entry->doubted = true;
    entry->best_for = 0;
}

void top_jobs_doubt_all(struct top_jobs *top_jobs)
{
    top_jobs->all_doubted = true;
}

void top_jobs_begin_pass(struct top_jobs *top_jobs, struct calendar *calendar)
{
    top_jobs->calendar = calendar;
    vec_each(entry, &top_jobs->previous)
        (*entry)->doubted = true;
    vec_each(entry, &top_jobs->entries)
        calendar_lift(calendar, &(*entry)->booking);
    while (top_jobs->entries.count) {
        struct top_job *entry = top_jobs->entries.items[--top_jobs->entries.count];
        entry->booked = false;
        vec_push(&top_jobs->previous, entry);
    }
}

void top_jobs_end_pass(struct top_jobs *top_jobs, bool complete)
{
    while (complete && top_jobs->previous.count)
        give_up(top_jobs, top_jobs->previous.items[--top_jobs->previous.count]);
    top_jobs->all_doubted = top_jobs->doubts_remain = false;
    vec_each(entry, &top_jobs->entries)
        top_jobs->doubts_remain |= (*entry)->doubted;
}

bool top_job_is_as(const struct top_job *entry, const struct offer *offer)
{
    const struct offer *booked = &entry->offer;
    return top_job_is_for(entry, offer->member) && booked->start == offer->start &&
           booked->duration == offer->duration &&
           memcmp(booked->nodes.items, offer->nodes.items, offer->nodes.count * sizeof(size_t)) ==
               0;
}

/* It is most often the last. */
static void take_from(top_job_list *list, const struct top_job *entry)
{
    size_t index = list->count - 1;
    while (list->items[index] != entry)
        index--;
    vec_remove(list, index);
}

/* Takes out the job's entry, and gives it if the offer is the same. Otherwise the place that it
 * leaves may serve those that follow. */
static struct top_job *take_unchanged(struct top_jobs *top_jobs, const struct offer *offer)
{
    struct top_job *entry = table_find_key(top_jobs->by_key, offer->member->candidate->key);
    if (!entry)
        return NULL;
    take_from(entry->booked ? &top_jobs->entries : &top_jobs->previous, entry);
    if (top_job_is_as(entry, offer))
        return entry;
    give_up(top_jobs, entry);
    top_jobs->all_doubted = true;
    return NULL;
}

static struct top_job *top_job_create(struct calendar *calendar, const struct offer *offer)
{
    const struct shape *shape = offer->member->shape;
    const struct fit_cache *fit = shape->cache->fit;
    struct top_job *entry = NEW(struct top_job);
    *entry = (struct top_job){
        .key = offer->member->candidate->key,
        .member = offer->member->number,
        .shape = shape->id,
        .queue = shape->queue,
        .booking.span = {offer->start, offer->start + offer->duration},
        .weighed_at = calendar->now,
        .best_for = offer->member->candidate->member_count == 1,
        .gains_seen = calendar->gained.stamp,
    };
    offer_assign(&entry->offer, offer);
    booking_add_chunks(&entry->booking, calendar, fit->request, &offer->nodes,
                       fit->reads_occupancy);
    booking_add_draws(&entry->booking, &shape->cache->draws);
    return entry;
}

void top_jobs_book(struct top_jobs *top_jobs, struct calendar *calendar, const struct offer *offer)
{
    struct top_job *entry = take_unchanged(top_jobs, offer);
    if (!entry) {
        entry = top_job_create(calendar, offer);
        HASH_ADD(hh, top_jobs->by_key, key, sizeof entry->key, entry);
    }
    entry->offer.member = offer->member;
    entry->booked = true;
    entry->overtaken = false;
    booking_note_fit(&entry->booking);
    calendar_lay(calendar, &entry->booking);
    vec_push(&top_jobs->entries, entry);
}

void top_jobs_strike(struct top_jobs *top_jobs, const struct offer *offer)
{
    struct top_job *entry = take_unchanged(top_jobs, offer);
    if (entry)
        drop(top_jobs, entry);
}
