/* Jobs that recover. Each has one member, `retry`, and perhaps a fallback for memory. So the memory
 * of each run follows from the ends of those before it, unless users have changed the members, or
 * it has a scavenger beside them. */
#pragma once

#include "tests/simulation/truth.h"

/* Decides whether the job is one, and how many members it then has. */
void fallbacks_draw(struct job *job);
void fallbacks_put_attributes(struct writer *out, const struct job *job);
void fallbacks_put_members(struct writer *out, const struct job *job, const char *queue);

/* For an S record, with its Resource_List.mem. */
void fallbacks_enter_start(const struct job *job, const struct unit *unit, const char *memory);

/* `cause` is the record's retry_cause, or empty. The first is for each R record. The second follows
 * for an R or an E record of a run that is known. */
void fallbacks_enter_requeue(const struct job *job, struct unit *unit, const char *cause);
void fallbacks_enter_end(const struct job *job, const struct unit *unit, const struct run *run,
                         char type, const char *cause);
