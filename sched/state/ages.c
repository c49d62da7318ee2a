#include "sched/state/ages.h"

#include "common/base/table.h"

struct known_clock {
    int64_t id;
    struct wait_state latest;
    int64_t lost_in[2]; /* by the time of the current edition, and of the one before */
    UT_hash_handle hh;
};

void ages_free(struct ages *ages)
{
    table_clear(ages->clocks, free);
}

void ages_read_clock(struct ages *ages, const wire_value *message)
{
    struct clock_change change = READ(clock_change, message);
    struct known_clock *clock = table_find_key(ages->clocks, change.clock);
    if (!clock) {
        clock = NEW(struct known_clock);
        clock->id = change.clock;
        HASH_ADD(hh, ages->clocks, id, sizeof clock->id, clock);
    }
    clock->latest = (struct wait_state){change.lost, change.stopped};
    if (change.lost || change.stopped)
        return;
    HASH_DEL(ages->clocks, clock);
    free(clock);
}

void ages_begin_edition(struct ages *ages, size_t side, int64_t as_of)
{
    table_each(clock, ages->clocks)
        clock->lost_in[side] = as_of - wait_reading(clock->latest, as_of);
}

int64_t ages_of(const struct ages *ages, const struct member *member, size_t side, int64_t as_of)
{
    const struct accrual *accrual = candidate_accrual(member->candidate);
    if (!accrual)
        return as_of > member->since ? as_of - member->since : 0;
    const struct known_clock *clock = table_find_key(ages->clocks, accrual->clock);
    return accrual_at(accrual, as_of - (clock ? clock->lost_in[side] : 0));
}
