/* The SQL of the queries. */
#pragma once

#include "db/rows.h"

/* Adds the statements that prepare each kind of query that has no conditions. */
void queries_prepare(struct buf *sql);

/* The name of the query's prepared statement, or else its SQL. Its parameters are the query's
 * numbers and keys, as two arrays. The caller frees it. */
char *query_statement(const struct query *query);

/* After how many bytes its answer is cut. */
size_t query_most_bytes(const struct query *query);

/* Whether it names its rows by their keys, and so is quick whatever the tables hold. */
bool query_is_fetch(const struct query *query);
bool query_reads_summaries(const struct query *query);
