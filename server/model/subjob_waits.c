#include "server/model/subjob_waits.h"

void waits_free(struct subjob_waits *waits)
{
    if (!waits)
        return;
    for (size_t kind = 0; kind < HOLD_KINDS; kind++)
        rangeset_free(&waits->held[kind]);
    vec_each(awaited, &waits->awaited)
        rangeset_free(&awaited->open);
    vec_free(&waits->awaited);
    rangeset_free(&waits->startable);
    free(waits);
}

unsigned waits_holds(const struct subjob_waits *waits, int64_t index)
{
    unsigned holds = 0;
    for (size_t kind = 0; waits && kind < HOLD_KINDS; kind++)
        holds |= (unsigned)rangeset_contains(&waits->held[kind], index) << kind;
    return holds;
}

bool waits_await_any(const struct subjob_waits *waits)
{
    return waits && waits->awaited.count;
}

const struct counterparts *waits_awaited_by(const struct subjob_waits *waits, int64_t index)
{
    for (size_t i = 0; waits && i < waits->awaited.count; i++)
        if (rangeset_contains(&waits->awaited.items[i].open, index))
            return &waits->awaited.items[i];
    return NULL;
}

static void review_all(struct subjob_waits *waits, const rangeset *remaining)
{
    rangeset_free(&waits->startable);
    waits->startable = rangeset_copy(remaining);
    for (size_t kind = 0; kind < HOLD_KINDS; kind++)
        indices_remove(&waits->startable, &waits->held[kind]);
    vec_each(awaited, &waits->awaited)
        indices_remove(&waits->startable, &awaited->open);
}

void waits_review(struct subjob_waits *waits, const rangeset *remaining, const rangeset *changed)
{
    if (!changed || !indices_are_few(changed)) {
        review_all(waits, remaining);
        return;
    }
    each_index(index, changed) {
        if (rangeset_contains(remaining, index) && !waits_holds(waits, index) &&
            !waits_awaited_by(waits, index))
            rangeset_add(&waits->startable, index);
        else
            rangeset_remove(&waits->startable, index);
    }
}

void waits_forget(struct subjob_waits *waits, const rangeset *gone)
{
    if (!waits)
        return;
    for (size_t kind = 0; kind < HOLD_KINDS; kind++)
        indices_remove(&waits->held[kind], gone);
    indices_remove(&waits->startable, gone);
}
