#include "common/pbs/ledger.h"

#include <sys/param.h>

enum {
    GRANTS_KEPT = 100
};

static int64_t end_of(const struct grant *grant)
{
    return grant->until ? grant->until : INT64_MAX;
}

bool grant_is_over(const struct grant *grant, int64_t now)
{
    return grant->revoked || end_of(grant) <= now;
}

static bool is_open(const struct grant *grant, int64_t now)
{
    return grant->from <= now && !grant_is_over(grant, now);
}

static int64_t left_of(const struct grant *grant, int64_t now)
{
    return is_open(grant, now) ? grant->amount - grant->spent - grant->reserved : 0;
}

struct balance ledger_balance(const struct ledger *ledger, int64_t now)
{
    struct balance balance = {.spent = ledger->spent};
    vec_each(grant, &ledger->grants) {
        balance.reserved += grant->reserved;
        balance.left += left_of(grant, now);
        if (grant->from > now)
            balance.upcoming += left_of(grant, grant->from);
    }
    balance.granted = balance.spent + balance.reserved + balance.left;
    return balance;
}

static int64_t unspent_at(const struct ledger *ledger, int64_t time)
{
    int64_t unspent = 0;
    vec_each(grant, &ledger->grants)
        unspent += is_open(grant, time) ? grant->amount - grant->spent : 0;
    return unspent;
}

int64_t ledger_could_pay(const struct ledger *ledger, int64_t now, int64_t cost)
{
    int64_t first = cost <= unspent_at(ledger, now) ? now : -1;
    vec_each(grant, &ledger->grants)
        if (grant->from > now && (first < 0 || grant->from < first) &&
            cost <= unspent_at(ledger, grant->from))
            first = grant->from;
    return first;
}

int64_t ledger_next_change(const struct ledger *ledger, int64_t now)
{
    int64_t next = INT64_MAX;
    vec_each(grant, &ledger->grants)
        if (!grant_is_over(grant, now))
            next = MIN(next, grant->from > now ? grant->from : end_of(grant));
    return next < INT64_MAX ? next : 0;
}

struct grant *ledger_find(const struct ledger *ledger, int64_t number)
{
    vec_each(grant, &ledger->grants)
        if (grant->number == number)
            return grant;
    return NULL;
}

static void forget_old_grants(struct ledger *ledger, int64_t now)
{
    for (size_t i = 0; i < ledger->grants.count && ledger->grants.count >= GRANTS_KEPT;) {
        const struct grant *grant = &ledger->grants.items[i];
        if (grant_is_over(grant, now) && !grant->reserved)
            vec_remove(&ledger->grants, i);
        else
            i++;
    }
}

int64_t ledger_grant(struct ledger *ledger, int64_t now, struct grant grant)
{
    size_t place = 0;
    forget_old_grants(ledger, now);
    vec_each(other, &ledger->grants)
        place += end_of(other) <= end_of(&grant);
    grant.number = ++ledger->grants_made;
    vec_insert(&ledger->grants, place, grant);
    return grant.number;
}

int64_t ledger_reserve(struct ledger *ledger, int64_t now, ledger_holds *holds, int64_t amount)
{
    int64_t taken = 0;
    vec_each(grant, &ledger->grants) {
        int64_t part = MIN(amount - taken, left_of(grant, now));
        if (part <= 0)
            continue;
        grant->reserved += part;
        taken += part;
        vec_push(holds, (struct ledger_hold){grant->number, part});
    }
    return taken;
}

void ledger_release(struct ledger *ledger, ledger_holds *holds, int64_t kept)
{
    size_t staying = 0;
    vec_each(hold, holds) {
        struct grant *grant = ledger_find(ledger, hold->grant);
        int64_t part = grant ? MIN(kept, hold->amount) : 0;
        if (grant)
            grant->reserved -= hold->amount - part;
        kept -= part;
        if (part)
            holds->items[staying++] = (struct ledger_hold){hold->grant, part};
    }
    holds->count = staying;
}

void ledger_settle(struct ledger *ledger, ledger_holds *holds, int64_t charge)
{
    ledger_release(ledger, holds, charge);
    vec_each(hold, holds) {
        struct grant *grant = ledger_find(ledger, hold->grant);
        grant->reserved -= hold->amount;
        grant->spent += hold->amount;
        ledger->spent += hold->amount;
    }
    vec_free(holds);
}

void ledger_restore(struct ledger *ledger, const ledger_holds *holds)
{
    vec_each(hold, holds) {
        struct grant *grant = ledger_find(ledger, hold->grant);
        if (grant)
            grant->reserved += hold->amount;
    }
}
