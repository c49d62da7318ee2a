/* Which of an array's subjobs may not start yet, though the array may: those that are held, and
 * those that wait for their counterpart in another array. One subjob's change costs about the same
 * however large the arrays are. */
#pragma once

#include "server/model/indices.h"

enum {
    HOLD_KINDS = 3
};

/* What is left of one `aftercorr`. Not stored: it follows from the parent. */
struct counterparts {
    uint32_t need; /* its seat among the job's */
    rangeset open; /* whatever the job's own subjobs of these indices do */
};

struct subjob_waits {
    rangeset
        held[HOLD_KINDS]; /* by the hold's bit. A subjob that has a run keeps its holds there */
    VEC(struct counterparts) awaited;
    rangeset startable; /* of the array's `remaining` */
};

void waits_free(struct subjob_waits *waits);

/* These three take NULL. */
unsigned waits_holds(const struct subjob_waits *waits, int64_t index);
bool waits_await_any(const struct subjob_waits *waits);
const struct counterparts *waits_awaited_by(const struct subjob_waits *waits, int64_t index);

/* Renews `startable` after a change to some subjobs, or with NULL to any. */
void waits_review(struct subjob_waits *waits, const rangeset *remaining, const rangeset *changed);

/* They have left `remaining`. `waits` may be NULL. */
void waits_forget(struct subjob_waits *waits, const rangeset *gone);
