/* qacct's sheets: a row for each run, or for each total. */
#pragma once

#include "cmds/acct/totals.h"
#include "common/render/sheet.h"

void list_runs_begin(struct sheet *sheet);
void list_run(struct sheet *sheet, const struct charge *charge);

/* A line such as "3 jobs, 4 runs, ...", without its ending. */
void total_describe(struct buf *out, const struct total *total);

/* These write a whole sheet. Only people get a row for `whole`. */
void list_totals(struct sheet *sheet, const struct grouping *by, struct total *table, size_t most,
                 const struct total *whole);
void list_outcomes(struct sheet *sheet, struct total *table);
