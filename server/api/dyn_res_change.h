/* qmgr's changes to server_dyn_res. A command may have commas, so it is no ordinary list. */
#pragma once

#include "server/api/config_rules.h"

/* `=` replaces all entries, `+=` adds or replaces those of some resources, and `-=` takes out that
 * of one. */
bool dyn_res_change(struct change *change, const char *how, const char *given, struct error *err);

/* Whoever may not make the server run a program may not change it. */
bool dyn_res_authorize(const struct change *change, struct error *err);
