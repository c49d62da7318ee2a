#include "server/sched/requeued.h"

#include <sys/param.h>

#include "common/base/table.h"
#include "common/pbs/wait_clocks.h"
#include "server/jobs/eligibility.h"
#include "server/jobs/job_lifecycle.h"
#include "server/jobs/node_backoff.h"
#include "server/limits/budgets.h"
#include "server/model/recovery.h"

enum {
    MAX_SENT = 10000, /* far more than one pass starts */
};

void requeued_note(struct run *run)
{
    struct array *array = run->job->array;
    rangeset_remove(&array->mirror.sent, run->index);
    rangeset_remove(&array->mirror.avoiding, run->index);
    if (run->state == RUN_WAITING)
        rangeset_add(&array->mirror.unsent, run->index);
    else
        rangeset_remove(&array->mirror.unsent, run->index);
}

void requeued_outdate(struct job *job)
{
    job->array->mirror.terms = 0;
}

void requeued_forget(struct job *job)
{
    rangeset_free(&job->array->mirror.sent);
    rangeset_free(&job->array->mirror.avoiding);
    requeued_outdate(job);
    table_each(run, job->runs)
        run->offered = false;
}

static void mix(uint64_t *digest, int64_t value)
{
    *digest = (*digest ^ (uint64_t)value) * UINT64_C(0x9e3779b97f4a7c15);
    *digest ^= *digest >> 32;
}

/* A fallback is never ready for fresh subjobs, and has no `after`. */
static bool is_ready_for_some(const struct server *server, const struct job *job,
                              const struct member *member)
{
    return member_is_fallback(member)
               ? member->backoff_until_ms <= server->now_ms && budgets_admit_owner(server, job)
               : member_is_ready(server, job, NULL, member);
}

/* A digest of what they all share. It is never 0. */
static uint64_t terms_of(const struct server *server, const struct job *job)
{
    uint64_t digest = 1;
    AUTO_STRINGS strings suspects = {0};
    mix(&digest, job->revision);
    mix(&digest, job->accrual ? job->accrual->clock + job->accrual->reading : 0);
    vec_each(member, &job->members) {
        bool ready = is_ready_for_some(server, job, member);
        mix(&digest, ready ? member->shape->number : 0);
        mix(&digest, ready && !member->paused ? eligible_since(server, member) : 0);
    }
    backoff_list(server, job, true, &suspects);
    vec_each(node, &suspects)
        for (const char *letter = *node; *letter; letter++)
            mix(&digest, *letter);
    return digest | 1;
}

/* One that is held, or has no member ready, is in no list until it changes or the terms do. */
static void send_one(struct server *server, struct run *run, subjob_offer offer)
{
    struct array *array = run->job->array;
    offer(server, run);
    bool avoids = (run->retries && run->retries->until_ms) || run_failed_hosts(run);
    if (run->offered)
        rangeset_add(avoids ? &array->mirror.avoiding : &array->mirror.sent, run->index);
    else if (!job_startable(run->job, run))
        rangeset_add(&array->mirror.unsent, run->index);
}

static void send_again(struct server *server, struct job *job, subjob_offer offer)
{
    struct array *array = job->array;
    rangeset lists[] = {array->mirror.sent, array->mirror.avoiding};
    array->mirror.sent = array->mirror.avoiding = (rangeset){0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (int64_t index = -1; (index = rangeset_next(&lists[i], index)) >= 0;)
            send_one(server, job_run(job, index), offer);
        rangeset_free(&lists[i]);
    }
}

/* One that avoids nodes, or is pinned to a member, may be stuck where a later one is not. */
static bool is_wanted(const struct job *job, int64_t index)
{
    const rangeset *sent = &job->array->mirror.sent;
    int64_t most = job_is_set(job) ? MAX_SENT : MIN(job_room(job), MAX_SENT);
    return rangeset_size(sent) < most || rangeset_next(sent, index) >= 0;
}

void requeued_flush(struct server *server, struct job *job, subjob_offer offer)
{
    struct array *array = job->array;
    if (!job->waiting_runs)
        return;
    if (!job_room(job)) {
        send_again(server, job, offer);
        return;
    }
    uint64_t terms = terms_of(server, job);
    if (terms != array->mirror.terms) {
        array->mirror.terms = terms;
        rangeset_free(&array->mirror.unsent);
        send_again(server, job, offer);
        table_each(run, job->runs)
            if (run->state == RUN_WAITING && !run->offered)
                rangeset_add(&array->mirror.unsent, run->index);
    }
    for (int64_t index;
         (index = rangeset_next(&array->mirror.unsent, -1)) >= 0 && is_wanted(job, index);) {
        rangeset_remove(&array->mirror.unsent, index);
        send_one(server, job_run(job, index), offer);
    }
}
