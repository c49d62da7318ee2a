/* What a set with written fallbacks must be like. */
#pragma once

#include "server/admit/admission.h"

/* For admitted drafts. They are added to the job's members, or replace `changed`, or with
 * `all_changed` every one. */
bool drafts_check_fallbacks(const struct job *job, const draft_list *drafts,
                            const struct member *changed, bool all_changed, struct error *err);
