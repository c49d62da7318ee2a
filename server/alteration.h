/* One job's change by qalter or qmove. alter.c checks it step by step, with alter_members.c for the
 * members, and alter_apply.c makes it. */
#pragma once

#include "server/admission.h"
#include "server/depend_plan.h"

struct alteration {
    struct request *request;
    struct job *job;
    struct member *only; /* --member */
    props input;
    props resources;   /* canonical; "" unsets */
    bool replaces;     /* the drafts take the place of every member */
    draft_list drafts; /* otherwise there is one for each affected member, or none */
    struct depend_plan plan;
};

bool alteration_affects(const struct alteration *alteration, const struct member *member);
struct member *alteration_first_member(const struct alteration *alteration);

/* Whether the affected members ask for different amounts of it, or with NULL for different queues.
 */
bool alteration_members_differ(const struct alteration *alteration, const char *resource);

/* These fill `drafts`, give them their formula's walltimes, and give them shapes. */
bool alteration_draft(struct alteration *alteration, struct error *err);
bool alteration_time_drafts(struct alteration *alteration, struct error *err);
bool alteration_admit(struct alteration *alteration, struct error *err);

/* Once every check has passed. */
void alteration_apply(struct alteration *alteration);
