/* Top jobs: the waiting jobs that hold a place on the calendar. Each pass takes them all off and
 * books them again in turn. A job keeps the place that it had, unless that no longer holds or an
 * earlier one is found, and a search for one is made only when something has happened that could
 * allow it. */
#pragma once

#include "sched/state/jobs.h"
#include "sched/time/calendar.h"

struct top_job {
    struct job_key key;
    int64_t member, shape;     /* their numbers, which outlast `offer.member` */
    const struct queue *queue; /* only to compare */
    struct offer offer;
    struct booking booking;
    bool doubted;       /* an earlier place may have opened */
    int64_t weighed_at; /* when one was last searched for */

    /* The members, a bit for each position, for which it was the best place when the calendar's
     * `gained` had this stamp. */
    uint64_t best_for, gains_seen;

    bool booked;    /* it is among `entries`, and not among `previous` */
    bool overtaken; /* since it was booked, by one that was behind it */
    UT_hash_handle hh;
};

static inline bool top_job_is_for(const struct top_job *entry, const struct member *member)
{
    return entry->member == member->number && entry->shape == member->shape->id;
}

bool top_job_is_as(const struct top_job *entry, const struct offer *offer);

typedef VEC(struct top_job *) top_job_list;

/* Zeroed is empty. */
struct top_jobs {
    struct calendar *calendar; /* that of the latest pass */
    top_job_list entries;      /* in order of turns */
    top_job_list previous;     /* during a pass: those that have yet to be booked again, reversed */
    struct top_job *by_key;
    bool all_doubted;   /* each that is recalled from now until the end of a pass */
    bool doubts_remain; /* a search was put off until the next second */
    size_t runs_ending; /* have left some of their nodes */
};

/* Drops every entry without lifting it, for a calendar that is about to go. */
void top_jobs_forget(struct top_jobs *top_jobs);

/* Lifts and drops those in the queue or, if that is NULL, those on the node. */
void top_jobs_withdraw(struct top_jobs *top_jobs, const struct queue *queue, size_t node);

void top_jobs_doubt(struct top_jobs *top_jobs, struct job_key key);
void top_jobs_doubt_all(struct top_jobs *top_jobs);

void top_jobs_begin_pass(struct top_jobs *top_jobs, struct calendar *calendar);

/* After a pass that was cut short, those that it did not reach are remembered for the next. */
void top_jobs_end_pass(struct top_jobs *top_jobs, bool complete);

/* The job's entry in this pass, and that from the last; or NULL. */
struct top_job *top_jobs_find(const struct top_jobs *top_jobs, struct job_key key);
struct top_job *top_jobs_recall(struct top_jobs *top_jobs, struct job_key key);

/* Gives the offer's job that place, instead of any other. Its entry, if it has one, is lifted. */
void top_jobs_book(struct top_jobs *top_jobs, struct calendar *calendar, const struct offer *offer);

/* The same for a job that starts, and needs no place. */
void top_jobs_strike(struct top_jobs *top_jobs, const struct offer *offer);
