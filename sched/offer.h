/* When, where and for how long one member could run, around what is on the calendar. */
#pragma once

#include "sched/jobs.h"

struct mirror;

/* Zeroed is none. The functions below reuse `nodes`, and leave nothing of use when they fail. */
struct offer {
    const struct member *member;
    int64_t start, duration;
    node_list nodes;
};

void offer_assign(struct offer *offer, const struct offer *other);

bool offer_now(struct mirror *mirror, const struct member *member, struct offer *offer);

/* The earliest after the present, if that is before `before`. */
bool offer_later(struct mirror *mirror, const struct member *member, int64_t before,
                 struct offer *offer);

/* Whether one that was made earlier still holds. If its start has passed, that becomes now. */
bool offer_confirm(struct mirror *mirror, struct offer *offer);

/* Whether offer_later is known to fail for this shape. */
bool shape_is_hopeless(const struct mirror *mirror, const struct shape *shape);

/* The time before which a member must start for its set to prefer it to `best`. */
int64_t offer_deadline(const struct offer *best, const struct member *member);
