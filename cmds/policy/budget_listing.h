/* What qbudget prints. */
#pragma once

#include "cmds/cli/output.h"
#include "common/proto/budgets.h"

typedef VEC(struct listed_budget) budget_list;

/* JSON always has the grants and the users. A table has them only `in_full`. */
void budgets_print(struct buf *out, const budget_list *budgets, enum format format, bool in_full);
