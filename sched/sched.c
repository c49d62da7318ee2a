#include "sched/sched.h"

#include "common/base/log.h"
#include "sched/explain/comments.h"
#include "sched/explain/inquiries.h"
#include "sched/explain/questions.h"
#include "sched/explain/threshold.h"
#include "sched/explain/why_never.h"
#include "sched/policy/clearing.h"
#include "sched/policy/new_reservations.h"
#include "sched/policy/pass.h"
#include "sched/state/preemption.h"
#include "sched/state/priority.h"
#include "sched/state/soft_runs.h"
#include "sched/state/spanning.h"
#include "sched/state/updates.h"

struct sched {
    struct mirror mirror;
    VEC(struct message *) questions;
    struct inquiries inquiries;
    bool consistent; /* no change has come since the last `sync` */
    bool pass_due;
    int64_t synced;
};

struct sched *sched_create(void)
{
    struct sched *sched = NEW(struct sched);
    mirror_init(&sched->mirror);
    return sched;
}

void sched_free(struct sched *sched)
{
    vec_each(question, &sched->questions)
        message_free(*question);
    vec_free(&sched->questions);
    inquiries_free(&sched->inquiries, &sched->mirror);
    mirror_free(&sched->mirror);
    free(sched);
}

void sched_receive(struct sched *sched, struct message *message)
{
    if (mirror_apply(&sched->mirror, message)) {
        sched->consistent = false;
    } else if (message_is(message, SCHEMA(sync_message))) {
        sched->mirror.now = READ(sync_message, message->body).now;
        sched->synced = READ(sync_message, message->body).number;
        sched->consistent = sched->pass_due = true;
        sched->mirror.pass_unfinished = false;
    } else if (inquiries_take(&sched->inquiries, message)) {
        return;
    } else if (is_question(message)) {
        vec_push(&sched->questions, message);
        return;
    } else {
        log_fatal("the server's %.80s is unknown", message->op);
    }
    message_free(message);
}

const struct mirror *sched_mirror(const struct sched *sched)
{
    return &sched->mirror;
}

int64_t sched_synced(const struct sched *sched)
{
    return sched->synced;
}

static bool can_work(const struct sched *sched)
{
    return sched->consistent && !sched->mirror.plans.count;
}

bool sched_is_busy(const struct sched *sched)
{
    const struct mirror *mirror = &sched->mirror;
    return can_work(sched) && (mirror->renewal.under_way || mirror->threshold_news.count ||
                               mirror->pass_unfinished || sched->inquiries.busy);
}

bool sched_is_ready(const struct sched *sched)
{
    return sched_is_busy(sched) || (can_work(sched) && (sched->pass_due || sched->questions.count ||
                                                        inquiries_wait(&sched->inquiries)));
}

static void answer_questions(struct sched *sched, bool after_pass, struct writer *out)
{
    size_t kept = 0;
    vec_each(question, &sched->questions) {
        if (question_is_ripe(&sched->mirror, *question, after_pass)) {
            answer_question(&sched->mirror, *question, out);
            message_free(*question);
        } else {
            sched->questions.items[kept++] = *question;
        }
    }
    sched->questions.count = kept;
}

/* 0 is never. */
static int64_t sooner(int64_t a, int64_t b)
{
    return !a || (b && b < a) ? b : a;
}

int64_t sched_step(struct sched *sched, struct writer *out)
{
    struct mirror *mirror = &sched->mirror;
    uint64_t renewals = mirror->renewal.completed;
    mirror_settle(mirror);
    sched->pass_due |= mirror->pass_unfinished || mirror->renewal.completed != renewals;
    report_stranded(mirror, out);
    report_threshold(mirror, out);
    reservations_place_first(mirror, out);
    answer_questions(sched, false, out);
    if (sched->pass_due)
        run_pass_with_comments(mirror, out);
    answer_questions(sched, true, out);
    uint64_t rules_stamp = mirror->rules_stamp;
    inquiries_step(&sched->inquiries, mirror, sched->pass_due, out);
    sched->pass_due = mirror->rules_stamp != rules_stamp; /* a reservation has got its nodes */
    bool soon = mirror->top_jobs.doubts_remain || mirror->budget.unfinished ||
                spanning_is_unsettled(mirror);
    int64_t wake = sooner(sooner(priority_next_renewal(mirror), soft_runs_next_due(mirror)),
                          next_clearing(mirror));
    return soon ? mirror->now + 1 : sooner(wake, preemption_next_retry(mirror));
}
