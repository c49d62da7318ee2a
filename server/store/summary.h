/* The columns that are searched, as rows of TABLE_HISTORY and TABLE_CHARGE. */
#pragma once

#include "db/rows.h"
#include "server/model/job.h"

/* Only a finished job's is stored. */
struct row job_summary(const struct job *job);

/* Adds one for each run's E or R record in `lines`, those of the accounting row `serial`. */
void charges_add(row_list *summaries, int64_t serial, struct blob lines);

/* For db_loader's `summarize`. */
void stored_row_summarize(struct server *server, enum table table, const struct row *row,
                          row_list *summaries);
