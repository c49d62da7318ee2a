/* The server's answers to the scheduler's plans. If honest plans for one job are refused again and
 * again, the two disagree about a rule, and keep each other busy. */
#pragma once

#include "common/base/wire.h"

/* A plan has left the scheduler. It is not honest if its nodes were picked at random. */
void refusals_note_plan(int64_t job, bool honest);

/* Takes the `answers` of a `pass.done`. */
void refusals_note_answers(wire_list answers);

/* The scheduler has gone, so its plans get no answers. */
void refusals_forget_plans(void);
