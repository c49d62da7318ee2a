/* The server's questions that are answered in one step: `filter`, `place` and `prospect`. */
#pragma once

#include "sched/state/mirror.h"

bool is_question(const struct message *message);

/* False if it has to wait for its payer's share of the scheduler. */
bool question_is_ripe(struct mirror *mirror, const struct message *question, bool after_pass);

void answer_question(struct mirror *mirror, const struct message *question, struct writer *out);
