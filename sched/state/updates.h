/* Keeps the mirror up to date with the server's messages and the scheduler's own proposals. */
#pragma once

#include "sched/state/mirror.h"

/* Whether it has the op of `schema`. If so it is checked, and a malformed one ends the process. */
bool message_is(const struct message *message, const struct schema *schema);

/* False if the message is not a change to the mirror. */
bool mirror_apply(struct mirror *mirror, const struct message *message);

/* Brings the occupancy and the order up to date after a batch of changes. Passes and answers
 * need that. */
void mirror_settle(struct mirror *mirror);

/* Counts an offer's member as started until the server answers in `pass.done`. */
void mirror_propose(struct mirror *mirror, const struct offer *offer);

/* Undoes that, for a proposal that was not sent. Its job is out of the pass. */
void mirror_withdraw(struct mirror *mirror, struct run *proposal);

void mirror_init(struct mirror *mirror);
void mirror_free(struct mirror *mirror);
