/* The state that a reader is shown, which for a subjob or a member is stored nowhere. */
#pragma once

#include "server/view.h"

/* Whether the job or subjob has ended, and with what status. */
bool view_has_ended(const struct view *view, int64_t *exit_status);

char view_state_letter(const struct view *view);

/* PBS's numbers. */
int view_substate(const struct view *view);

const char *view_member_state(const struct view *view, const struct member *member);
