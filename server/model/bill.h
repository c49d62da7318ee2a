/* What a run costs. Its price is fixed when it starts, whatever becomes of the formula. */
#pragma once

#include "common/base/wire.h"
#include "common/pbs/ledger.h"

struct bill {
    int64_t price;
    const char *project; /* interned: the one that pays. NULL if budgets were off */
    int64_t reserved;    /* the most that it can be charged; the sum of `holds` until it ends */
    ledger_holds holds;
};

/* Accepts NULL. */
void bill_free(struct bill *bill);

/* What it is charged for having run that long. */
int64_t bill_charge(const struct bill *bill, int64_t seconds);

/* A run's record's field "bill", unless it is NULL. */
void put_bill(struct writer *out, const struct bill *bill);
struct bill *get_bill(const wire_value *record);
