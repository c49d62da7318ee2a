/* What qalter and qmove fire: modifyjob and movejob, and queuejob for a new list of members. */
#pragma once

#include "server/admit/admission.h"

struct revision {
    const struct job *job;
    const struct member *only; /* or else every member in play is affected */
    bool replaces;
    props *input, *resources; /* as asked; "" unsets */
    draft_list *drafts;       /* the new list, or one for each affected member, or none */
    const struct content_ref *variables; /* those that a new list starts from */
};

/* Hooks may change all three. False also while the request waits for them. */
bool hooks_revise(struct request *request, const struct revision *revision, struct error *err);
