/* Watches the lease and the accounting rows, for a server that is not the active one. */
#include <inttypes.h>

#include "db/connection.h"
#include "db/lease.h"

struct db_observer {
    char *conninfo;
    PGconn *connection;
    bool has_schema;
};

void db_holder_free(struct db_holder *holder)
{
    free(holder->home);
    free(holder->name);
    free(holder->address);
    free(holder->authority);
    *holder = (struct db_holder){0};
}

struct db_observer *db_observer_create(const char *conninfo)
{
    struct db_observer *observer = NEW(struct db_observer);
    observer->conninfo = xstrdup(conninfo);
    return observer;
}

void db_observer_destroy(struct db_observer *observer)
{
    PQfinish(observer->connection);
    free(observer->conninfo);
    free(observer);
}

void db_view_free(struct db_view *view)
{
    db_holder_free(&view->holder);
    rows_free(&view->accounting);
    *view = (struct db_view){0};
}

/* Gives the serial number of the next accounting row, or 0 on failure. */
static int64_t read_writer(struct db_observer *observer, struct db_view *view, struct error *err)
{
    PGresult *result =
        PQexec(observer->connection, observer->has_schema
                                         ? "SELECT home, name, address, authority, next_accounting,"
                                           " lease_end < clock_timestamp() FROM quiver.writer"
                                         : "SELECT '', '', '', '', 1, true");
    int64_t next_accounting = 0;
    if (PQntuples(result) == 1) {
        view->holder = (struct db_holder){
            xstrdup(PQgetvalue(result, 0, 0)), xstrdup(PQgetvalue(result, 0, 1)),
            xstrdup(PQgetvalue(result, 0, 2)), xstrdup(PQgetvalue(result, 0, 3))};
        text_to_int(PQgetvalue(result, 0, 4), &next_accounting);
        view->expired = *PQgetvalue(result, 0, 5) == 't';
    } else {
        connection_fail(observer->connection, err);
    }
    PQclear(result);
    return next_accounting;
}

static bool observe(struct db_observer *observer, int64_t accounted, struct db_view *view,
                    struct error *err)
{
    int64_t tables = observer->has_schema;
    if (!tables && !select_number(observer->connection,
                                  "SELECT count(to_regclass('quiver.writer'))", &tables, err))
        return false;
    observer->has_schema = tables;
    int64_t next_accounting = read_writer(observer, view, err);
    if (next_accounting - 1 <= accounted)
        return next_accounting > 0;
    AUTO_FREE char *sql = xasprintf("SELECT serial, line FROM quiver.accounting"
                                    " WHERE serial > %" PRId64 " ORDER BY serial LIMIT 20000",
                                    accounted);
    return select_rows(observer->connection, sql, &view->accounting, err);
}

bool db_observe(struct db_observer *observer, int64_t accounted, struct db_view *view,
                struct error *err)
{
    *view = (struct db_view){0};
    if (!observer->connection)
        observer->connection = connection_dial(observer->conninfo, err);
    if (observer->connection && observe(observer, accounted, view, err))
        return true;
    PQfinish(observer->connection);
    observer->connection = NULL;
    return false;
}
