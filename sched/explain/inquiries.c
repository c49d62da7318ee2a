#include "sched/explain/inquiries.h"

#include "hooks/expr/expr.h"
#include "sched/explain/why.h"
#include "sched/policy/new_reservations.h"
#include "sched/state/prepare.h"
#include "sched/state/updates.h"

/* After changes have voided this many, one is made in a single step. */
enum {
    ATTEMPTS_IN_STEPS = 3
};

static void listing_join(struct listing *listing, struct listing other)
{
    if (!other.ask)
        return;
    if (listing->ask && !(listing->for_one && job_key_equal(listing->job, other.job)))
        other.for_one = false;
    other.ask = other.ask > listing->ask ? other.ask : listing->ask;
    *listing = other;
}

bool inquiries_take(struct inquiries *inquiries, struct message *message)
{
    if (message_is(message, SCHEMA(why_call))) {
        vec_push(&inquiries->whys, message);
        return true;
    }
    if (!message_is(message, SCHEMA(estimate_call)))
        return false;
    struct estimate_call call = READ(estimate_call, message->body);
    listing_join(&inquiries->asked, (struct listing){call.call.ask, call.job != 0, {call.job, -1}});
    message_free(message);
    return true;
}

bool inquiries_wait(const struct inquiries *inquiries)
{
    return inquiries->whys.count || inquiries->busy;
}

static const char *payer_of(const struct message *why)
{
    return READ(sched_call, why->body).payer;
}

/* Its job, or NULL if it has to wait. A job that this pass started no longer waits, as the server
 * is about to learn. */
static struct candidate *job_if_ripe(struct mirror *mirror, const struct message *why)
{
    const struct candidate *known = candidate_find(mirror->candidates, READ(job_key, why->body));
    if (!filter_budget_allows_question(&mirror->budget, payer_of(why)) ||
        (known && known->proposed == known->count))
        return NULL;
    struct candidate *job = candidate_read(&mirror->catalog, why->body);
    if (prepare_job(mirror, job))
        return job;
    candidate_free(&mirror->catalog, job);
    return NULL;
}

static void begin_why(struct inquiries *inquiries, struct mirror *mirror)
{
    for (size_t i = 0; i < inquiries->whys.count; i++) {
        inquiries->job = job_if_ripe(mirror, inquiries->whys.items[i]);
        if (!inquiries->job)
            continue;
        inquiries->why = inquiries->whys.items[i];
        vec_remove(&inquiries->whys, i);
        why_set_turns(mirror, inquiries->job);
        inquiries->estimator = estimator_for_job(mirror, inquiries->job);
        return;
    }
}

/* Listings go first, since the server lets them have only a small part of the time. */
static void begin_next(struct inquiries *inquiries, struct mirror *mirror)
{
    struct listing *listing = &inquiries->listing;
    *listing = inquiries->ripe;
    inquiries->ripe = (struct listing){0};
    if (listing->ask)
        inquiries->estimator =
            estimator_for_listing(mirror, listing->for_one ? &listing->job : NULL);
    else if ((inquiries->reservation = reservation_next_in_turn(mirror)))
        inquiries->estimator = estimator_for_backlog(mirror);
    else
        begin_why(inquiries, mirror);
}

static void end_work(struct inquiries *inquiries, struct mirror *mirror)
{
    estimator_free(inquiries->estimator);
    if (inquiries->job)
        candidate_free(&mirror->catalog, inquiries->job);
    inquiries->estimator = NULL;
    inquiries->reservation = NULL;
    inquiries->listing = (struct listing){0};
    inquiries->job = NULL;
    inquiries->why = NULL;
}

static void put_back(struct inquiries *inquiries, struct mirror *mirror)
{
    if (inquiries->why)
        vec_insert(&inquiries->whys, 0, inquiries->why);
    listing_join(&inquiries->ripe, inquiries->listing);
    inquiries->attempts++;
    end_work(inquiries, mirror);
}

static void answer_why(struct inquiries *inquiries, struct mirror *mirror, struct writer *out)
{
    uint64_t before = expr_work();
    BEGIN_MESSAGE(out, answer_message, {READ(sched_call, inquiries->why->body).call});
    put_why(mirror, inquiries->job, estimator_result(inquiries->estimator), out);
    frame_end(out);
    filter_budget_charge(&mirror->budget, payer_of(inquiries->why),
                         estimator_work(inquiries->estimator) + expr_work() - before);
    message_free(inquiries->why);
}

static void answer_listing(const struct inquiries *inquiries, struct writer *out)
{
    const struct listing *listing = &inquiries->listing;
    BEGIN_MESSAGE(out, estimates_report,
                  {.ask = listing->ask,
                   .work = (int64_t)estimator_work(inquiries->estimator),
                   .job = listing->for_one ? listing->job.job : 0});
    estimator_put_starts(inquiries->estimator, KEY(estimates_report, jobs), out);
    frame_end(out);
}

/* False if it has to begin again. */
static bool answer(struct inquiries *inquiries, struct mirror *mirror, struct writer *out)
{
    struct reservation *reservation = inquiries->reservation;
    if (reservation) {
        filter_budget_charge(&mirror->budget, reservation->owner,
                             estimator_work(inquiries->estimator));
        return reservation_answer(mirror, reservation, estimator_plan(inquiries->estimator),
                                  inquiries->attempts < ATTEMPTS_IN_STEPS, out);
    }
    if (inquiries->why)
        answer_why(inquiries, mirror, out);
    else
        answer_listing(inquiries, out);
    return true;
}

void inquiries_step(struct inquiries *inquiries, struct mirror *mirror, bool passed,
                    struct writer *out)
{
    if (passed) {
        listing_join(&inquiries->ripe, inquiries->asked);
        inquiries->asked = (struct listing){0};
    }
    if (inquiries->estimator && estimator_is_void(inquiries->estimator))
        put_back(inquiries, mirror);
    if (!inquiries->estimator)
        begin_next(inquiries, mirror);
    inquiries->busy = inquiries->estimator != NULL;
    if (!inquiries->busy)
        return;
    while (!estimator_step(inquiries->estimator))
        if (inquiries->attempts < ATTEMPTS_IN_STEPS)
            return;
    if (!answer(inquiries, mirror, out)) {
        put_back(inquiries, mirror);
        return;
    }
    end_work(inquiries, mirror);
    inquiries->attempts = 0;
}

void inquiries_free(struct inquiries *inquiries, struct mirror *mirror)
{
    put_back(inquiries, mirror);
    vec_each(why, &inquiries->whys)
        message_free(*why);
    vec_free(&inquiries->whys);
}
