/* db_start: migrating, taking over and loading. */
#include <inttypes.h>

#include "common/base/log.h"
#include "db/connection.h"
#include "db/db.h"
#include "db/sql.h"

enum {
    CONNECTIONS_NEEDED = 4, /* to commit, to read, to prune, and for the lease */
    SUMMARIES_VERSION = 2,  /* the last migration that leaves the summaries' tables empty */
    FILL_PAGE_ROWS = 2000,
    FILL_LOG_ROWS = 200000,
};

/* Row by row, since a million jobs should not be in memory twice. */
static bool load(PGconn *connection, const char *sql, enum table table,
                 const struct db_loader *loader, struct error *err)
{
    if (!PQsendQueryParams(connection, sql, 0, NULL, NULL, NULL, NULL, BINARY_FORMAT) ||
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

struct fill {
    const struct db_loader *loader;
    int64_t last_key, rows;
    row_list summaries[2]; /* of jobs, and of charges */
};

static bool fill_row(void *context, enum table table, const struct row *row,
                     UNUSED struct error *err)
{
    struct fill *fill = context;
    fill->loader->summarize(fill->loader->context, table, row,
                            &fill->summaries[table == TABLE_ACCOUNTING]);
    fill->last_key = row->numbers[0];
    if (++fill->rows % FILL_LOG_ROWS == 0)
        log_line("migrating the database: %" PRId64 " rows read", fill->rows);
    return true;
}

static bool fill_flush(PGconn *connection, struct fill *fill, struct error *err)
{
    struct params params = {0};
    for (size_t i = 0; i < COUNT_OF(fill->summaries); i++) {
        params_add_summaries(&params, &fill->summaries[i]);
        rows_free(&fill->summaries[i]);
    }
    bool ok = params_send(connection, "SELECT pg_temp.add_summaries($1, $2, $3, $4)", &params);
    params_free(&params);
    for (PGresult *result; ok && (result = PQgetResult(connection)); PQclear(result))
        ok = result_succeeded(result);
    return ok || connection_fail(connection, err);
}

/* `select` ends with its key, by which it is read a page at a time. */
static bool fill_from(PGconn *connection, struct fill *fill, enum table table, const char *select,
                      struct error *err)
{
    const struct db_loader reader = {.context = fill, .row = fill_row};
    bool ok = true;
    fill->last_key = 0;
    for (int64_t after = -1; ok && after < fill->last_key;) {
        after = fill->last_key;
        AUTO_FREE char *sql =
            xasprintf("%s > %" PRId64 " ORDER BY 1 LIMIT %d", select, after, FILL_PAGE_ROWS);
        ok = load(connection, sql, table, &reader, err) && fill_flush(connection, fill, err);
    }
    return ok;
}

/* SQL cannot read the records. */
static bool fill_summaries(PGconn *connection, const struct db_loader *loader, struct error *err)
{
    struct fill fill = {.loader = loader};
    bool ok = connection_execute(connection, sql_summaries, err) &&
              connection_execute(connection,
                                 "SET LOCAL plan_cache_mode = force_generic_plan;"
                                 "SET LOCAL enable_sort = off",
                                 err) &&
              fill_from(connection, &fill, TABLE_JOB,
                        "SELECT id, finished, record, owner FROM quiver.job"
                        " WHERE finished IS NOT NULL AND id",
                        err) &&
              fill_from(connection, &fill, TABLE_ACCOUNTING,
                        "SELECT serial, line FROM quiver.accounting WHERE serial", err) &&
              connection_execute(connection, "ANALYZE quiver.history, quiver.charge", err);
    for (size_t i = 0; i < COUNT_OF(fill.summaries); i++)
        rows_free(&fill.summaries[i]);
    if (ok)
        log_line("migrating the database: done, after %" PRId64 " rows", fill.rows);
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

static bool migrate(PGconn *connection, const struct db_loader *loader, struct error *err)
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
    bool fills = version > 0 && version < SUMMARIES_VERSION;
    if (version > 0 && version < newest) {
        log_line("migrating the database from version %" PRId64 " to %" PRId64, version, newest);
        /* An older server must commit nothing meanwhile. Its batches take this lock first too. */
        if (!connection_execute(connection, "LOCK quiver.writer IN EXCLUSIVE MODE", err))
            return false;
    }
    for (; version < newest; version++) {
        AUTO_FREE char *note =
            xasprintf("INSERT INTO quiver.migration VALUES (%" PRId64 ")", version + 1);
        if (!connection_execute(connection, sql_migrations[version], err) ||
            !connection_execute(connection, note, err))
            return false;
    }
    return !fills || fill_summaries(connection, loader, err);
}

/* The connection that commits would otherwise try this for ever. */
static bool check_rights(PGconn *connection, struct error *err)
{
    int64_t granted = 0;
    return select_number(connection,
                         "SELECT count(*) WHERE has_database_privilege(current_database(), 'TEMP')",
                         &granted, err) &&
           (granted || fail_plain(err, E_SYSTEM,
                                  "database: the account may not create temporary objects. As the "
                                  "database's owner, run: GRANT TEMP ON DATABASE %s TO %s",
                                  PQdb(connection), PQuser(connection)));
}

/* With fewer, commits, queries or the lease would wait for ever. */
static bool check_limits(PGconn *connection, struct error *err)
{
    static const char sql[] =
        "SELECT coalesce(least(nullif(rolconnlimit, -1), nullif(datconnlimit, -1)), 0)::bigint"
        " FROM pg_roles, pg_database"
        " WHERE rolname = session_user AND NOT rolsuper AND datname = current_database()";
    int64_t limit = 0;
    return select_number(connection, sql, &limit, err) &&
           (limit == 0 || limit >= CONNECTIONS_NEEDED ||
            fail_plain(err, E_SYSTEM,
                       "database: the server needs %d connections, and may have %" PRId64
                       ". Raise the CONNECTION LIMIT of role %s or of database %s to 10",
                       CONNECTIONS_NEEDED, limit, PQuser(connection), PQdb(connection)));
}

/* Fails with E_BUSY if another server holds it. */
static bool claim_lease(PGconn *connection, const struct db_holder *own, struct error *err)
{
    AUTO_FREE char *sql = xasprintf("UPDATE quiver.writer SET home = $1, name = $2, address = $3,"
                                    " authority = coalesce(nullif($4, ''), authority),"
                                    " lease_end = clock_timestamp() + interval '%d ms'"
                                    " WHERE home = $1 OR lease_end < clock_timestamp()",
                                    LEASE_LOADING_MS);
    const char *const values[] = {own->home, own->name, own->address, own->authority};
    PGresult *result = PQexecParams(connection, sql, COUNT_OF(values), NULL, values, NULL, NULL, 0);
    bool ok = (PQresultStatus(result) == PGRES_COMMAND_OK || connection_fail(connection, err)) &&
              (text_equal(PQcmdTuples(result), "1") ||
               fail_plain(err, E_BUSY, "another server holds the database's lease"));
    PQclear(result);
    return ok;
}

/* The update waits for a batch that a dead server left in progress, and fences any later one.
 * Events' numbers also follow the clock, which keeps them above those that a backup knows nothing
 * of: no cluster has a million events in every second. */
static bool take_over(PGconn *connection, struct counters *counters, struct error *err)
{
    static const char sql[] =
        "UPDATE quiver.writer SET epoch = epoch + 1, next_event ="
        " greatest(next_event + 1, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)"
        " RETURNING epoch, sequence, next_job, next_accounting, next_event";
    row_list rows = {0};
    bool ok = select_rows(connection, sql, &rows, err);
    vec_each(row, &rows)
        *counters = (struct counters){row->numbers[0], row->numbers[1], row->numbers[2],
                                      row->numbers[3], row->numbers[4]};
    ok = ok && (rows.count || fail_plain(err, E_SYSTEM, "database: quiver.writer is empty"));
    rows_free(&rows);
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
    bool ok =
        connection && connection_execute(connection, begin, err) && check_rights(connection, err) &&
        check_limits(connection, err) && migrate(connection, loader, err) &&
        (!holder || claim_lease(connection, holder, err)) && take_over(connection, counters, err) &&
        connection_execute(connection, "COMMIT", err) && load_all(connection, loader, err);
    if (!ok && PQstatus(connection) != CONNECTION_OK)
        err->code = E_BUSY;
    PQfinish(connection);
    return ok;
}
