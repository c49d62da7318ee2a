/* What starting up and the lease share. All of it blocks. */
#pragma once

#include "db/lease.h"
#include "db/link.h"

bool select_rows(PGconn *connection, const char *sql, row_list *rows, struct error *err);
bool select_number(PGconn *connection, const char *sql, int64_t *number, struct error *err);

/* Fails with E_BUSY if another server holds the lease. */
bool lease_claim(PGconn *connection, const struct db_holder *own, struct error *err);
