/* Checks that budgets add up. */
#pragma once

#include "server/core.h"

/* An E or R record of a run has been committed. Each is the text of a field, or "". */
void budgets_enter_charge(const char *project, const char *charge, const char *ncpus,
                          const char *used);

/* After a batch's records were entered: what was spent is the sum of the charges. */
void budgets_check_batch(const struct batch *batch);

/* No grant is overspent, and what is reserved is what the runs may cost. */
void budgets_check(struct server *server);
