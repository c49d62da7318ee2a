#include "sched/state/cohorts.h"

#include <utlist.h>

#include "common/base/intern.h"

static struct account *account_named(struct cohorts *cohorts, const char *name)
{
    struct account *account = table_find_key(cohorts->accounts, name);
    if (!account) {
        account = NEW(struct account);
        account->name = intern_again(name);
        HASH_ADD_PTR(cohorts->accounts, name, account);
    }
    return account;
}

static void account_release(struct cohorts *cohorts, struct account *account)
{
    if (--account->holders > 0)
        return;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the account is in the table */
    HASH_DEL(cohorts->accounts, account);
    intern_release(account->name);
    free(account);
}

/* Each is used again, so that they stay small. */
static uint32_t take_serial(struct cohorts *cohorts)
{
    if (!cohorts->spare_serials.count)
        return HASH_COUNT(cohorts->by_key) + 1;
    return cohorts->spare_serials.items[--cohorts->spare_serials.count];
}

static void give_back_serial(struct cohorts *cohorts, uint32_t serial)
{
    vec_push(&cohorts->spare_serials, serial);
    if (!cohorts->by_key)
        vec_free(&cohorts->spare_serials);
}

/* It takes a hold of `common`, which may be NULL. */
static struct cohort *add_cohort(struct cohorts *cohorts, struct cohort_key key,
                                 struct cohort *common)
{
    uint64_t serial = take_serial(cohorts);
    uint64_t shared = common ? common->number >> COMMON_BITS
                             : serial | (uint64_t)key.queue->preemptible << (COMMON_BITS - 1);
    struct cohort *cohort = NEW(struct cohort);
    *cohort = (struct cohort){key, shared << COMMON_BITS | serial, common, .holders = 1};
    HASH_ADD(hh, cohorts->by_key, key, sizeof key, cohort);
    cohorts->slotless += (size_t)key.slotless;
    return cohort;
}

static struct cohort *hold_known(struct cohorts *cohorts, struct cohort_key key)
{
    struct cohort *cohort = table_find_key(cohorts->by_key, key);
    if (cohort)
        cohort->holders++;
    return cohort;
}

static struct cohort *hold_common(struct cohorts *cohorts, const struct cohort_key *own)
{
    struct cohort_key key = {own->queue, .rota = own->rota, own->slotless, own->targets};
    struct cohort *common = hold_known(cohorts, key);
    return common ? common : add_cohort(cohorts, key, NULL);
}

struct cohort *cohort_hold(struct cohorts *cohorts, const struct member *member)
{
    const struct candidate *job = member->candidate;
    const struct shape *shape = member->shape;
    struct account *owner = account_named(cohorts, job->identity.owner);
    struct cohort_key key = {shape->queue,
                             {owner, account_named(cohorts, job->identity.group),
                              account_named(cohorts, job->identity.project)},
                             job->priority,
                             member->item.turn.level->rota,
                             job->slotless,
                             shape->queue->best_rank ? shape_preempt_targets(shape) : NULL};
    struct cohort *cohort = hold_known(cohorts, key), *next = owner->cohorts;
    if (cohort)
        return cohort;
    cohort = add_cohort(cohorts, key, hold_common(cohorts, &key));
    for (size_t i = 0; i < COUNT_OF(key.accounts); i++)
        key.accounts[i]->holders++;
    while (next && next->key.priority > key.priority)
        next = next->next;
    DL_PREPEND_ELEM(owner->cohorts, next, cohort);
    return cohort;
}

void cohort_release(struct cohorts *cohorts, struct cohort *cohort)
{
    if (--cohort->holders > 0)
        return;
    HASH_DEL(cohorts->by_key, cohort);
    give_back_serial(cohorts, (uint32_t)cohort->number);
    cohorts->slotless -= (size_t)cohort->key.slotless;
    if (cohort->common) {
        DL_DELETE(cohort->key.accounts[0]->cohorts, cohort);
        for (size_t i = 0; i < COUNT_OF(cohort->key.accounts); i++)
            account_release(cohorts, cohort->key.accounts[i]);
        cohort_release(cohorts, cohort->common);
    }
    vec_free(&cohort->refusals);
    free(cohort);
}

static uint64_t count_for(const struct cohorts *cohorts, const struct account *account)
{
    return account ? account->releases : cohorts->pass;
}

static bool holds(const struct cohorts *cohorts, const struct refusal *refusal)
{
    return refusal->epoch == cohorts->epoch &&
           (refusal->by_runs_alone || refusal->moves == cohorts->moves) &&
           refusal->count == count_for(cohorts, refusal->account);
}

static bool covers(const struct refusal *a, const struct refusal *b)
{
    return a->measure == b->measure && a->amount <= b->amount && a->duration <= b->duration &&
           a->of_slots >= b->of_slots && !(a->spared_words & ~b->spared_words) &&
           a->of_preemptors >= b->of_preemptors && a->by_runs_alone >= b->by_runs_alone &&
           a->account == b->account;
}

void cohort_refuse(const struct cohorts *cohorts, struct cohort *cohort, struct refusal refusal,
                   const char *name)
{
    refusal.account = table_find_key(cohorts->accounts, name);
    refusal.epoch = cohorts->epoch;
    refusal.moves = cohorts->moves;
    refusal.count = count_for(cohorts, refusal.account);
    for (size_t i = cohort->refusals.count; i-- > 0;)
        if (!holds(cohorts, &cohort->refusals.items[i]) ||
            covers(&refusal, &cohort->refusals.items[i]))
            vec_remove(&cohort->refusals, i);
    vec_push(&cohort->refusals, refusal);
}

const struct refusal *cohort_refusal(const struct cohorts *cohorts, const struct cohort *cohort,
                                     const struct cell *cell, bool slots, unsigned words,
                                     bool preempting)
{
    vec_each(refusal, &cohort->refusals)
        if (cell->least[refusal->measure] >= refusal->amount &&
            cell->least[MEASURE_DURATION] >= refusal->duration && refusal->of_slots >= slots &&
            !(refusal->spared_words & words) && refusal->of_preemptors >= preempting &&
            holds(cohorts, refusal))
            return refusal;
    return cohort->common ? cohort_refusal(cohorts, cohort->common, cell, slots, words, preempting)
                          : NULL;
}

const struct cohort *cohorts_release_name(struct cohorts *cohorts, const char *name)
{
    struct account *account = table_find_key(cohorts->accounts, name);
    if (account)
        account->releases++;
    return account ? account->cohorts : NULL;
}
