#include "db/connection.h"

bool connection_fail(PGconn *connection, struct error *err)
{
    AUTO_FREE char *text = text_trim(xstrdup(PQerrorMessage(connection)));
    return fail_plain(err, E_SYSTEM, "database: %s", text);
}

bool result_succeeded(const PGresult *result)
{
    return PQresultStatus(result) == PGRES_COMMAND_OK || PQresultStatus(result) == PGRES_TUPLES_OK;
}

static bool check(PGconn *connection, PGresult *result, struct error *err)
{
    bool ok = result_succeeded(result) || connection_fail(connection, err);
    PQclear(result);
    return ok;
}

bool connection_execute(PGconn *connection, const char *sql, struct error *err)
{
    return check(connection, PQexec(connection, sql), err);
}

bool connection_prepare(PGconn *connection, const char *name, const char *sql, struct error *err)
{
    return check(connection, PQprepare(connection, name, sql, 0, NULL), err);
}

PGconn *connection_dial(const char *conninfo, struct error *err)
{
    /* The conninfo comes last, so that it overrides these. */
    const char *const names[] = {"connect_timeout",
                                 "keepalives_idle",
                                 "keepalives_interval",
                                 "tcp_user_timeout",
                                 "application_name",
                                 "target_session_attrs",
                                 "dbname",
                                 NULL};
    const char *const values[] = {"10",         "10",         "5",      "30000",
                                  "pbs_server", "read-write", conninfo, NULL};
    /* A site's database may default to commits that are not durable. PostgreSQL's own
     * compression of a long script takes several times as long as LZ4. */
    static const char settings[] =
        "SET client_min_messages = warning; SET jit = off; SET statement_timeout = 0;"
        "SET default_transaction_isolation = 'read committed';"
        "SELECT set_config(name, 'lz4', false) FROM pg_settings"
        " WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals);"
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'";
    PGconn *connection = PQconnectdbParams(names, values, true);
    if ((PQstatus(connection) == CONNECTION_OK || connection_fail(connection, err)) &&
        connection_execute(connection, settings, err))
        return connection;
    PQfinish(connection);
    return NULL;
}

bool select_rows(PGconn *connection, const char *sql, row_list *rows, struct error *err)
{
    PGresult *result = PQexecParams(connection, sql, 0, NULL, NULL, NULL, NULL, BINARY_FORMAT);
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
