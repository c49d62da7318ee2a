#include "server/model/bill.h"

#include <sys/param.h>

#include "common/base/intern.h"

void bill_free(struct bill *bill)
{
    if (!bill)
        return;
    intern_release(bill->project);
    vec_free(&bill->holds);
    free(bill);
}

int64_t bill_charge(const struct bill *bill, int64_t seconds)
{
    return MIN(credit_cost(bill->price, MAX(seconds, 0)), bill->reserved);
}

void put_bill(struct writer *out, const struct bill *bill)
{
    if (!bill)
        return;
    put_map(out, "bill");
    put_int(out, "price", bill->price);
    put_str(out, "project", bill->project);
    put_int(out, "reserved", bill->reserved);
    put_list(out, "holds");
    vec_each(hold, &bill->holds) {
        put_int(out, NULL, hold->grant);
        put_int(out, NULL, hold->amount);
    }
    put_end(out);
    put_end(out);
}

struct bill *get_bill(const wire_value *record)
{
    const wire_value *map = get(record, "bill");
    if (!map)
        return NULL;
    struct bill *bill = NEW(struct bill);
    wire_list holds = get_list(map, "holds");
    bill->price = get_int(map, "price", 0);
    bill->project = intern(get_str(map, "project"));
    bill->reserved = get_int(map, "reserved", 0);
    for (size_t i = 0; i + 1 < holds.size; i += 2)
        vec_push(&bill->holds,
                 (struct ledger_hold){as_int(&holds.ptr[i], 0), as_int(&holds.ptr[i + 1], 0)});
    return bill;
}
