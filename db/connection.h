/* A plain connection to PostgreSQL. All of this blocks. */
#pragma once

#include "db/params.h"

/* NULL on failure. */
PGconn *connection_dial(const char *conninfo, struct error *err);

bool connection_prepare(PGconn *connection, const char *name, const char *sql, struct error *err);

/* These run statements that have no parameters. The last gives 0 if there is no row. */
bool connection_execute(PGconn *connection, const char *sql, struct error *err);
bool select_rows(PGconn *connection, const char *sql, row_list *rows, struct error *err);
bool select_number(PGconn *connection, const char *sql, int64_t *number, struct error *err);

/* Fills `err` from the connection, and gives false. */
bool connection_fail(PGconn *connection, struct error *err);

bool result_succeeded(const PGresult *result);
