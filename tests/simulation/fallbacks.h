/* Jobs that recover. Each has one member, `retry`, and perhaps a fallback for memory. So the memory
 * of each run follows from the ends of those before it, unless users have changed the members. */
#pragma once

#include "tests/simulation/truth.h"

/* Decides whether the job is one, and how many members it then has. */
void fallbacks_draw(struct job *job);
void fallbacks_put_attributes(struct writer *out, const struct job *job);
void fallbacks_put_members(struct writer *out, const struct job *job, const char *queue);

/* For an S record, with its Resource_List.mem. */
void fallbacks_enter_start(const struct job *job, const struct unit *unit, const char *memory);

/* For an R or an E record. `cause` is its retry_cause, or empty. */
void fallbacks_enter_end(const struct job *job, struct unit *unit, const struct run *run, char type,
                         const char *cause);
