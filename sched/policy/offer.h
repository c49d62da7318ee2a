/* Finds a member's offer around what is on the calendar. These functions reuse the offer's `nodes`,
 * and leave nothing of use in it when they fail. */
#pragma once

#include "sched/state/mirror.h"

bool offer_now(struct mirror *mirror, const struct member *member, struct offer *offer);

/* The same for the offer's member, with the fit cache's occupancy in place of the present. */
bool offer_now_in(struct mirror *mirror, struct fit_cache *fit, struct offer *offer);

/* Tells the server the price of a start. It goes just before the plan. */
void offer_quote(const struct mirror *mirror, const struct offer *offer, struct writer *out);

/* The earliest after the present, if that is before `before`. */
bool offer_later(struct mirror *mirror, const struct member *member, int64_t before,
                 struct offer *offer);

/* The same, but any will do. */
bool offer_any_later(struct mirror *mirror, const struct member *member, int64_t before,
                     struct offer *offer);

/* Whether one that was booked still holds. If its start has passed, that becomes now. */
bool offer_confirm(struct mirror *mirror, struct offer *offer, const struct booking *booking);

/* For a member that had no offer before `before` when the calendar's `gained` had this stamp:
 * whether it may have one since. */
bool offer_may_improve(struct mirror *mirror, const struct member *member, int64_t before,
                       uint64_t gains_seen);

/* Whether a pool keeps the shape from starting now. If so, it would do the same to one that lasts
 * just `duration`. */
bool shape_lacks_pool(const struct mirror *mirror, const struct shape *shape,
                      struct limit_breach *breach, int64_t *duration);

/* Whether offer_later is known to fail for this shape. */
bool shape_is_hopeless(const struct mirror *mirror, const struct shape *shape);

/* How much shorter the member is than the offer, each with its delay to others. */
int64_t offer_saving(const struct offer *offer, const struct member *member);

/* The time before which a member must start for its set to prefer it to `best`. */
int64_t offer_deadline(const struct offer *best, const struct member *member);
