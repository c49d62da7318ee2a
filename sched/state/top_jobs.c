#include "sched/state/top_jobs.h"

static void top_job_free(struct top_job *entry)
{
    booking_free(&entry->booking);
    vec_free(&entry->offer.nodes);
    free(entry);
}

static void drop_all(top_job_list *list)
{
    vec_each(entry, list)
        top_job_free(*entry);
    vec_free(list);
}

void top_jobs_forget(struct top_jobs *top_jobs)
{
    drop_all(&top_jobs->entries);
    drop_all(&top_jobs->previous);
}

static bool has_node(const struct top_job *entry, size_t node)
{
    vec_each(own, &entry->offer.nodes)
        if (*own == node)
            return true;
    return false;
}

static void withdraw_from(top_job_list *list, struct calendar *calendar, const struct queue *queue,
                          size_t node)
{
    size_t kept = 0;
    vec_each(entry, list) {
        if (queue ? (*entry)->queue != queue : !has_node(*entry, node)) {
            list->items[kept++] = *entry;
            continue;
        }
        calendar_lift(calendar, &(*entry)->booking);
        vec_each(own, &(*entry)->offer.nodes)
            calendar_touch(calendar, *own);
        top_job_free(*entry);
    }
    list->count = kept;
}

void top_jobs_withdraw(struct top_jobs *top_jobs, struct calendar *calendar,
                       const struct queue *queue, size_t node)
{
    withdraw_from(&top_jobs->entries, calendar, queue, node);
    withdraw_from(&top_jobs->previous, calendar, queue, node);
}

static struct top_job **slot_of(const top_job_list *list, struct job_key key)
{
    vec_each(entry, list)
        if (job_key_equal((*entry)->key, key))
            return entry;
    return NULL;
}

struct top_job *top_jobs_find(const struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job **slot = slot_of(&top_jobs->entries, key);
    return slot ? *slot : NULL;
}

/* If it is not the first, one that was ahead of it has gone or fallen behind. */
struct top_job *top_jobs_recall(struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job **slot = slot_of(&top_jobs->previous, key);
    if (!slot)
        return NULL;
    (*slot)->doubted |= slot != top_jobs->previous.items;
    return *slot;
}

static void doubt_each(const top_job_list *list)
{
    vec_each(entry, list)
        (*entry)->doubted = true;
}

void top_jobs_doubt(struct top_jobs *top_jobs, struct job_key key)
{
    struct top_job *entry = top_jobs_find(top_jobs, key);
    if (entry)
        entry->doubted = true;
}

void top_jobs_doubt_all(struct top_jobs *top_jobs)
{
    doubt_each(&top_jobs->entries);
}

void top_jobs_begin_pass(struct top_jobs *top_jobs, struct calendar *calendar)
{
    doubt_each(&top_jobs->previous);
    for (size_t i = 0; i < top_jobs->entries.count; i++) {
        calendar_lift(calendar, &top_jobs->entries.items[i]->booking);
        vec_insert(&top_jobs->previous, i, top_jobs->entries.items[i]);
    }
    top_jobs->entries.count = 0;
}

void top_jobs_end_pass(struct top_jobs *top_jobs, bool complete)
{
    if (complete)
        drop_all(&top_jobs->previous);
    top_jobs->doubts_remain = false;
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

static struct top_job *take_from(top_job_list *list, struct job_key key)
{
    struct top_job **slot = slot_of(list, key), *entry = slot ? *slot : NULL;
    if (slot)
        vec_remove(list, (size_t)(slot - list->items));
    return entry;
}

/* Takes out the job's entry, and gives it if the offer is the same. Otherwise the place that it
 * leaves may serve those that follow. */
static struct top_job *take_unchanged(struct top_jobs *top_jobs, const struct offer *offer)
{
    struct job_key key = offer->member->candidate->key;
    struct top_job *entry = take_from(&top_jobs->entries, key);
    entry = entry ? entry : take_from(&top_jobs->previous, key);
    if (!entry || top_job_is_as(entry, offer))
        return entry;
    top_job_free(entry);
    doubt_each(&top_jobs->previous);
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
    if (!entry)
        entry = top_job_create(calendar, offer);
    entry->offer.member = offer->member;
    calendar_lay(calendar, &entry->booking);
    vec_push(&top_jobs->entries, entry);
}

void top_jobs_strike(struct top_jobs *top_jobs, const struct offer *offer)
{
    struct top_job *entry = take_unchanged(top_jobs, offer);
    if (entry)
        top_job_free(entry);
}
