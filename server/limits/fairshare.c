#include "server/limits/fairshare.h"

#include "common/base/intern.h"
#include "common/base/table.h"
#include "common/pbs/policy_words.h"
#include "common/pbs/preempt_words.h"
#include "common/pbs/pricing.h"
#include "server/model/bill.h"
#include "server/model/reservation.h"
#include "server/store/journal.h"

enum {
    AFTER_CHANGE_MS = 1000,
    WHILE_RUNNING_MS = 30000,
};

/* Less than this is forgotten. */
#define LEAST_USAGE 0.5

static const char *setting(const struct server *server, const char *name)
{
    return object_value(server->config.objects[KIND_SCHED], name);
}

static int64_t half_life_of(const struct server *server)
{
    return value_amount(TYPE_DURATION, setting(server, "fairshare_half_life"));
}

static void publish_within(struct server *server, int64_t delay_ms)
{
    struct fairshare *fairshare = server->fairshare;
    int64_t at_ms = server->now_ms + delay_ms;
    if (!fairshare->due_ms || at_ms < fairshare->due_ms)
        fairshare->due_ms = at_ms;
}

/* Brings the usage up to date, ready for a change. */
static void touch(struct server *server, struct share_account *account)
{
    share_usage_advance(&account->usage, server_now(server), server->fairshare->half_life);
    account->unsaved = true;
    publish_within(server, AFTER_CHANGE_MS);
}

static char *measure_of(const struct server *server)
{
    return share_measure(setting(server, "fairshare_usage_res"),
                         setting(server, "fairshare_resource"));
}

/* `bill` may be NULL. */
static double rate_of(const struct server *server, const struct shape *shape,
                      const struct bill *bill)
{
    return share_rate(server->fairshare->resource, &server->config.resources, &shape->resources,
                      bill ? bill->price : plain_price(&shape->resources));
}

/* Ready for a change. */
static struct share_account *account_of(struct server *server, struct share_names names)
{
    AUTO_BUF struct buf scratch = {0};
    struct fairshare *fairshare = server->fairshare;
    struct share_account *account =
        share_account_of(&fairshare->accounts, share_entity(fairshare->entity, names, &scratch));
    touch(server, account);
    return account;
}

static struct share_names names_of(const struct run *run)
{
    const struct job *job = run->job;
    return (struct share_names){job->owner.user, job->owner.group, job_attribute(job, JOB_PROJECT),
                                job_attribute(job, JOB_ACCOUNT), run->shape->queue};
}

/* An ordinary user is charged for what a running reservation of theirs keeps idle. That has the
 * default price. */
static void fairshare_book_idle(struct server *server, struct reservation *reservation)
{
    struct share_names names = {reservation->user, reservation->group,
                                job_attributes[JOB_PROJECT].fallback, .queue = reservation->name};
    if (reservation->idle_rate > 0)
        share_account_book(account_of(server, names), reservation->idle_rate, -1);
    reservation->idle_rate =
        reservation->home && reservation->state == RESERVATION_RUNNING
            ? rate_of(server, reservation->shape, NULL) - reservation->used_rate
            : 0;
    if (reservation->idle_rate > 0)
        share_account_book(account_of(server, names), reservation->idle_rate, 1);
}

static void fairshare_book(struct server *server, const struct run *run, int sign)
{
    struct reservation *reservation = reservation_find(server, run->shape->queue);
    share_account_book(account_of(server, names_of(run)), rate_of(server, run->shape, run->bill),
                       sign);
    if (!reservation)
        return;
    reservation->used_rate += sign * rate_of(server, run->shape, NULL);
    fairshare_book_idle(server, reservation);
}

/* Settles the time so far at the old rates, and takes the new ones from the runs. */
static void recount(struct server *server, bool keep_usage)
{
    struct fairshare *fairshare = server->fairshare;
    table_each(account, fairshare->accounts) {
        touch(server, account);
        account->usage =
            (struct share_usage){keep_usage ? account->usage.amount : 0, 0, server_now(server)};
        account->runs = 0;
    }
    intern_assign(&fairshare->entity, setting(server, "fairshare_entity"));
    AUTO_FREE char *measure = measure_of(server);
    intern_assign(&fairshare->resource, measure);
    fairshare->half_life = half_life_of(server);
    table_each(reservation, server->reservations) {
        reservation->used_rate = reservation->idle_rate = 0;
        fairshare_book_idle(server, reservation);
    }
    for (const struct run *run = server->active_runs; run; run = run->next)
        if (run->state != RUN_SUSPENDED)
            fairshare_book(server, run, 1);
}

void fairshare_open(struct server *server)
{
    server->fairshare->half_life = half_life_of(server);
    recount(server, true);
}

static void fairshare_configure(struct server *server)
{
    const struct fairshare *fairshare = server->fairshare;
    AUTO_FREE char *measure = measure_of(server);
    bool same_usage = text_equal(fairshare->entity, setting(server, "fairshare_entity")) &&
                      text_equal(fairshare->resource, measure);
    if (!same_usage || fairshare->half_life != half_life_of(server))
        recount(server, same_usage);
}

void fairshare_free(struct fairshare *fairshare)
{
    table_clear(fairshare->accounts, free);
    intern_release_all(fairshare->entity, fairshare->resource);
}

void fairshare_reckon(struct server *server, struct share_tree *tree)
{
    share_tree_reckon(tree, setting(server, "fairshare_shares"), server->fairshare->accounts);
}

bool fairshare_settle(struct server *server)
{
    struct fairshare *fairshare = server->fairshare;
    struct share_account *account = NULL, *next = NULL;
    bool running = false;
    HASH_ITER(hh, fairshare->accounts, account, next) {
        share_usage_advance(&account->usage, server_now(server), fairshare->half_life);
        bool spent = account->runs == 0 && account->usage.amount < LEAST_USAGE;
        if (account->unsaved || spent)
            journal_key(server, USAGE_KEY, account->name);
        account->unsaved = false;
        running = running || account->runs;
        if (spent) {
            HASH_DEL(fairshare->accounts, account);
            free(account);
        }
    }
    return running;
}

void fairshare_publish(struct server *server)
{
    bool running = fairshare_settle(server);
    bool is_read = order_reads_shares(server_setting(server, "job_sort_formula"),
                                      setting(server, "job_sort_key")) ||
                   preemption_reads_shares(&server->config.objects[KIND_SCHED]->attributes);
    if (!server->scheduler || !is_read)
        return;
    emit(server, EVENT_FAIRSHARE_CHANGED);
    if (running)
        publish_within(server, WHILE_RUNNING_MS);
}

void fairshare_put_record(const struct server *server, const char *name, struct writer *out)
{
    const struct share_account *account = table_find(server->fairshare->accounts, name);
    if (!account)
        return;
    put_map(out, NULL);
    put_float(out, "amount", account->usage.amount);
    put_float(out, "rate", account->usage.rate);
    put_int(out, "as_of", account->usage.as_of);
    put_end(out);
}

void fairshare_restore(struct server *server, const char *name, const wire_value *record)
{
    share_account_of(&server->fairshare->accounts, name)->usage =
        (struct share_usage){as_float(get(record, "amount"), 0), as_float(get(record, "rate"), 0),
                             get_int(record, "as_of", 0)};
}

void fairshare_on_event(struct server *server, const struct event *event)
{
    switch (event->kind) {
    case EVENT_RUN_BOOKED:
        fairshare_book(server, event->run, (int)event->number);
        break;
    case EVENT_RUN_RERUN:
    case EVENT_RUN_ENDED:
        if (text_equal(server->fairshare->resource, SHARE_BY_CPU_TIME))
            account_of(server, names_of(event->run))->usage.amount +=
                (double)event->run->usage.cput;
        break;
    case EVENT_RESERVATION_CHANGED:
        fairshare_book_idle(server, event->reservation);
        break;
    case EVENT_OBJECT_CHANGED:
        if (event->object->kind == KIND_SCHED)
            fairshare_configure(server);
        if (event->object->kind == KIND_SCHED || event->object->kind == KIND_SERVER)
            fairshare_publish(server);
        break;
    default:
        break;
    }
}

double fairshare_set_usage(struct server *server, const char *name, double amount)
{
    struct share_account *account = share_account_of(&server->fairshare->accounts, name);
    touch(server, account);
    double before = account->usage.amount;
    account->usage.amount = amount;
    return before;
}
