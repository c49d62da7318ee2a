/* The conditions of a search of history or accounting. */
#pragma once

#include "db/rows.h"

/* Adds those of a request's `where`. Free the list either way. */
bool conditions_read(const wire_value *where, condition_list *conditions, struct error *err);

/* Requires the column to be one of the texts, if there are any. */
void conditions_add_texts(condition_list *conditions, enum column column, const char *const *texts,
                          size_t count);

/* Whether the database would find the summary. */
bool conditions_hold(const condition_list *conditions, const struct row *summary);
