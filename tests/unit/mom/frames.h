/* Messages, written briefly. */
#pragma once

#include "mom/messages.h"
#include "tests/unit/common/check.h"

/* From `OP NAME=VALUE...`, where a value of digits is a number, `true` a flag and the rest text.
 * The frame stays open for more fields. */
void frame_begin_from(struct writer *out, const char *words);

/* Ends the one frame in `out`, which it frees. */
struct message *frame_finish(struct writer *out);
struct message *message_from(const char *words);
