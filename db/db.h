/* The server's database. No other part of the server knows libpq or SQL. */
#pragma once

#include <ev.h>

#include "db/lease.h"

/* Starting up. This blocks, and comes before the loop. */

struct db_loader {
    void *context;

    /* Objects come first, then live jobs by id, then their live subjobs, then the accounting rows
     * after `accounted`. A row has the table's first numbers, and its record or line is the first
     * blob; an object's key is the second. False stops the start. */
    bool (*row)(void *context, enum table table, const struct row *row, struct error *err);
    int64_t accounted;

    /* For a migration, before all that: adds the summaries of a finished job (id, finished; record,
     * owner) or of an accounting row (serial; line). */
    void (*summarize)(void *context, enum table table, const struct row *row, row_list *summaries);
};

/* Migrates the schema, takes over as the one writer, and loads what is live. A database that is
 * newer than this program is left untouched. It takes the lease for `holder`, unless that is NULL.
 * E_BUSY means that it is worth trying again: the lease is held, or the connection broke. */
bool db_start(const char *conninfo, const struct db_holder *holder, const struct db_loader *loader,
              struct counters *counters, struct error *err);

/* On the loop. Both kinds of work wait out an outage of the database. */

struct db;

struct db_handlers {
    /* Each gets back what was handed in. */
    void (*committed)(void *context, struct batch *batch);
    void (*answered)(void *context, struct query *query);

    /* Another server has taken over, or the database was restored. No commit will succeed. */
    void (*deposed)(void *context);
};

struct db *db_open(struct ev_loop *loop, const char *conninfo, const struct db_handlers *handlers,
                   void *context);
void db_close(struct db *db);

/* One at a time. */
void db_commit(struct db *db, struct batch *batch);
void db_query(struct db *db, struct query *query);

/* Whether one of its connections cannot be made. */
bool db_lacks_connection(const struct db *db);

/* Drops, in the background, the history that ended before `history_start`. Call it hourly. */
void db_prune(struct db *db, int64_t now, int64_t history_start);
