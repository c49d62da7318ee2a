#include "db/lease.h"

#include <inttypes.h>
#include <sys/param.h>

#include "common/io.h"
#include "common/log.h"
#include "db/startup.h"

enum {
    LEASE_MS = 6000,
    RENEW_EVERY_MS = 2000,
    MARGIN_MS = 500,
    /* Nothing renews the lease while the jobs are loaded. */
    LOADING_MS = 120000,
};

struct db_observer {
    char *conninfo;
    PGconn *connection;
    bool has_schema;
};

struct db_lease {
    struct ev_loop *loop;
    char *conninfo;
    int64_t epoch;
    void (*lost)(void *context);
    void *context;

    struct link *link;
    ev_timer renewal;
    int64_t asked_ms; /* 0 while no renewal is under way */
    int64_t until_ms;
};

void db_holder_free(struct db_holder *holder)
{
    free(holder->home);
    free(holder->name);
    free(holder->address);
    free(holder->authority);
    *holder = (struct db_holder){0};
}

bool lease_claim(PGconn *connection, const struct db_holder *own, struct error *err)
{
    AUTO_FREE char *sql = xasprintf("UPDATE quiver.writer SET home = $1, name = $2, address = $3,"
                                    " authority = coalesce(nullif($4, ''), authority),"
                                    " lease_end = clock_timestamp() + interval '%d ms'"
                                    " WHERE home = $1 OR lease_end < clock_timestamp()",
                                    LOADING_MS);
    const char *const values[] = {own->home, own->name, own->address, own->authority};
    PGresult *result = PQexecParams(connection, sql, COUNT_OF(values), NULL, values, NULL, NULL, 0);
    bool ok = (PQresultStatus(result) == PGRES_COMMAND_OK || connection_fail(connection, err)) &&
              (text_equal(PQcmdTuples(result), "1") ||
               fail_plain(err, E_BUSY, "another server holds the database's lease"));
    PQclear(result);
    return ok;
}

/* Watching */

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

/* Holding */

static bool prepare(PGconn *connection, struct error *err)
{
    AUTO_FREE char *sql =
        xasprintf("UPDATE quiver.writer SET lease_end = clock_timestamp() + interval '%d ms'"
                  " WHERE epoch = $1 RETURNING epoch",
                  LEASE_MS);
    return connection_prepare(connection, "renew", sql, err);
}

static void renew(struct db_lease *lease)
{
    struct params params = {0};
    params_add_number(&params, lease->epoch);
    lease->asked_ms = since_boot_ms();
    /* The first renewal shortens the lease. */
    lease->until_ms = MIN(lease->until_ms, lease->asked_ms + LEASE_MS - MARGIN_MS);
    link_run(lease->link, "renew", &params);
}

static void on_renewed(void *context, const PGresult *result)
{
    struct db_lease *lease = context;
    if (PQntuples(result) == 0) {
        lease->until_ms = 0;
        lease->lost(lease->context);
        return;
    }
    bool is_stale = since_boot_ms() - lease->asked_ms >= RENEW_EVERY_MS;
    lease->until_ms = lease->asked_ms + LEASE_MS - MARGIN_MS;
    lease->asked_ms = 0;
    if (is_stale)
        renew(lease);
}

static void on_due(UNUSED struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct db_lease *lease = timer->data;
    if (!lease->asked_ms)
        renew(lease);
}

struct db_lease *db_lease_keep(struct ev_loop *loop, const char *conninfo, int64_t epoch,
                               int64_t asked_ms, void (*lost)(void *context), void *context)
{
    static const struct link_handlers handlers = {prepare, on_renewed};
    struct db_lease *lease = NEW(struct db_lease);
    *lease = (struct db_lease){.loop = loop,
                               .conninfo = xstrdup(conninfo),
                               .epoch = epoch,
                               .lost = lost,
                               .context = context,
                               .link = link_create(loop, conninfo, &handlers, lease),
                               .until_ms = asked_ms + LOADING_MS - MARGIN_MS};
    ev_timer_init(&lease->renewal, on_due, 0, RENEW_EVERY_MS / 1000.0);
    lease->renewal.data = lease;
    ev_timer_start(loop, &lease->renewal);
    return lease;
}

bool db_lease_holds(const struct db_lease *lease)
{
    return since_boot_ms() < lease->until_ms;
}

static void hand_back(const struct db_lease *lease)
{
    AUTO_FREE char *sql = xasprintf(
        "UPDATE quiver.writer SET lease_end = '-infinity' WHERE epoch = %" PRId64, lease->epoch);
    struct error err;
    PGconn *connection = connection_dial(lease->conninfo, &err);
    if (!connection || !connection_execute(connection, sql, &err))
        log_line("cannot hand the lease back: %s", err.text);
    PQfinish(connection);
}

void db_lease_close(struct db_lease *lease)
{
    if (!lease)
        return;
    ev_timer_stop(lease->loop, &lease->renewal);
    link_destroy(lease->link);
    if (db_lease_holds(lease))
        hand_back(lease);
    free(lease->conninfo);
    free(lease);
}
