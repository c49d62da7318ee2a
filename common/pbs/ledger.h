/* One project's grants, and what was spent and is reserved of each. Only what is left can be
 * reserved, and only what was reserved can be spent, so no grant is ever overspent. */
#pragma once

#include "common/base/vec.h"
#include "common/pbs/credit.h"

struct grant {
    int64_t number, amount;
    int64_t from, until; /* it is open from the first to just before the second; 0 for no bound */
    int64_t spent, reserved;
    bool revoked;
};

/* Zeroed is empty. */
struct ledger {
    VEC(struct grant) grants; /* in the order in which they pay: the first to end comes first */
    int64_t grants_made;
    int64_t spent; /* also of grants that are no longer listed */
};

/* What one run has reserved of one grant. */
struct ledger_hold {
    int64_t grant, amount;
};

typedef VEC(struct ledger_hold) ledger_holds;

struct balance {
    int64_t granted; /* the sum of the next three */
    int64_t spent, reserved, left;
    int64_t upcoming; /* in grants that have yet to begin */
};

bool grant_is_over(const struct grant *grant, int64_t now);

struct balance ledger_balance(const struct ledger *ledger, int64_t now);

/* The first time from `now` on at which `cost` could be paid, if nothing more were spent; or -1. */
int64_t ledger_could_pay(const struct ledger *ledger, int64_t now, int64_t cost);

/* When a grant next begins or ends, or 0. */
int64_t ledger_next_change(const struct ledger *ledger, int64_t now);

/* NULL if there is none of that number. */
struct grant *ledger_find(const struct ledger *ledger, int64_t number);

/* Numbers the grant, and gives that number. A long list loses the oldest that are over. */
int64_t ledger_grant(struct ledger *ledger, int64_t now, struct grant grant);

/* Adds to `holds` up to `amount` of what is left, and gives how much that was. */
int64_t ledger_reserve(struct ledger *ledger, int64_t now, ledger_holds *holds, int64_t amount);

/* Gives back all that is held beyond `kept`. */
void ledger_release(struct ledger *ledger, ledger_holds *holds, int64_t kept);

/* Spends up to `charge` of what is held, and gives back the rest. Frees `holds`. */
void ledger_settle(struct ledger *ledger, ledger_holds *holds, int64_t charge);

/* Counts the holds of a run that was loaded. */
void ledger_restore(struct ledger *ledger, const ledger_holds *holds);
