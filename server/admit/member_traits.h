/* What a new member has besides its request: a name, and variables of its own. */
#pragma once

#include "server/admit/admission.h"

/* `staying` is the set that they join, or NULL. `shared` is the size of the variables that their
 * own are laid over. */
bool drafts_check_traits(const struct job *staying, const draft_list *drafts, size_t shared,
                         struct error *err);
