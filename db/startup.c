#include "db/startup.h"

#include <inttypes.h>

#include "db/db.h"
#include "db/sql.h"

enum {
    BINARY = 1
};

bool select_rows(PGconn *connection, const char *sql, row_list *rows, struct error *err)
{
    PGresult *result = PQexecParams(connection, sql, 0, NULL, NULL, NULL, NULL, BINARY);
    bool ok = PQresultStatus(result) == PGRES_TUPLES_OK || connection_fail(connection, err);
    if (ok)
        result_add_rows(result, rows);
    PQclear(result);
    return ok;
}

bool select_number(PGconn *connection, const char *sql, int64_t *number, struct error *err)
{
    row_list rows = {0};
    bool ok = select_rows(connection, sql, &rows, err);
    *number = rows.count ? rows.items[0].numbers[0] : 0;
    rows_free(&rows);
    return ok;
}

static bool read_version(PGconn *connection, int64_t *version, struct error *err)
{
    int64_t exists = 0;
    if (!select_number(connection, "SELECT count(to_regclass('quiver.migration'))", &exists, err))
        return false;
    if (!exists && !connection_execute(connection,
                                       "CREATE SCHEMA IF NOT EXISTS quiver;"
                                       "CREATE TABLE quiver.migration (version bigint PRIMARY KEY,"
                                       " applied timestamptz NOT NULL DEFAULT now())",
                                       err))
        return false;
    return select_number(connection, "SELECT coalesce(max(version), 0) FROM quiver.migration",
                         version, err);
}

static bool migrate(PGconn *connection, struct error *err)
{
    int64_t version = 0, newest = 0;
    while (sql_migrations[newest])
        newest++;
    if (!read_version(connection, &version, err))
        return false;
    if (version > newest)
        return fail_plain(err, E_SYSTEM,
                          "the database has schema version %" PRId64 ", which is newer than this "
                          "program's %" PRId64 ". It was not touched; run a newer Quiver",
                          version, newest);
    for (; version < newest; version++) {
        AUTO_FREE char *note =
            xasprintf("INSERT INTO quiver.migration VALUES (%" PRId64 ")", version + 1);
        if (!connection_execute(connection, sql_migrations[version], err) ||
            !connection_execute(connection, note, err))
            return false;
    }
    return true;
}

/* The update waits for a batch that a dead server left in progress, and fences any later one. */
static bool take_over(PGconn *connection, struct counters *counters, struct error *err)
{
    return select_number(connection, "UPDATE quiver.writer SET epoch = epoch + 1 RETURNING epoch",
                         &counters->epoch, err) &&
           select_number(connection, "SELECT sequence FROM quiver.writer", &counters->sequence,
                         err) &&
           select_number(connection, "SELECT next_job FROM quiver.writer", &counters->next_job,
                         err) &&
           select_number(connection, "SELECT next_accounting FROM quiver.writer",
                         &counters->next_accounting, err);
}

/* Row by row, since a million jobs should not be in memory twice. */
static bool load(PGconn *connection, const char *sql, enum table table,
                 const struct db_loader *loader, struct error *err)
{
    if (!PQsendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, BINARY) ||
        !PQsetSingleRowMode(connection))
        return connection_fail(connection, err);
    bool ok = true;
    for (PGresult *result; ok && (result = PQgetResult(connection)); PQclear(result)) {
        row_list rows = {0};
        ExecStatusType status = PQresultStatus(result);
        ok = status == PGRES_SINGLE_TUPLE || status == PGRES_TUPLES_OK ||
             connection_fail(connection, err);
        result_add_rows(result, &rows);
        vec_each(row, &rows)
            ok = ok && loader->row(loader->context, table, row, err);
        rows_free(&rows);
    }
    return ok;
}

static bool load_all(PGconn *connection, const struct db_loader *loader, struct error *err)
{
    AUTO_FREE char *accounting = xasprintf(
        "SELECT serial, line FROM quiver.accounting WHERE serial > %" PRId64 " ORDER BY serial",
        loader->accounted);
    return load(connection, "SELECT record, key FROM quiver.object ORDER BY created", TABLE_OBJECT,
                loader, err) &&
           load(connection, "SELECT id, record FROM quiver.job WHERE finished IS NULL ORDER BY id",
                TABLE_JOB, loader, err) &&
           load(connection, "SELECT job, index, record FROM quiver.subjob WHERE finished IS NULL",
                TABLE_SUBJOB, loader, err) &&
           load(connection, accounting, TABLE_ACCOUNTING, loader, err);
}

bool db_start(const char *conninfo, const struct db_holder *holder, const struct db_loader *loader,
              struct counters *counters, struct error *err)
{
    /* The lock keeps two servers that start together from both migrating. One that freezes
     * meanwhile must not keep it. */
    static const char begin[] = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '5s';"
                                "SELECT pg_advisory_xact_lock(hashtext('quiver schema'))";
    PGconn *connection = connection_dial(conninfo, err);
    bool ok = connection && connection_execute(connection, begin, err) &&
              migrate(connection, err) && (!holder || lease_claim(connection, holder, err)) &&
              take_over(connection, counters, err) &&
              connection_execute(connection, "COMMIT", err) && load_all(connection, loader, err);
    if (!ok && PQstatus(connection) != CONNECTION_OK)
        err->code = E_BUSY;
    PQfinish(connection);
    return ok;
}
