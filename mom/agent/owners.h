/* The accounts that shepherds have looked up within the last second. Listing a user's groups is
 * the dearest step of starting a job, and this spares it to all but the first of a burst. No I/O.
 */
#pragma once

#include "common/base/vec.h"
#include "mom/messages.h"

struct known_owner {
    struct message *frame; /* run.owner */
    int64_t since_ms;
};

/* Zeroed is empty. */
typedef VEC(struct known_owner) known_owners;

/* Takes the frame. */
void owners_remember(known_owners *known, struct message *frame, int64_t now_ms);

/* The run.owner for that account and group, or NULL. */
const struct message *owners_recall(known_owners *known, const char *owner, const char *group,
                                    int64_t now_ms);
void owners_free(known_owners *known);
