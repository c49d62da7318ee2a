/* The writer's row is also a lease, by the database's clock. The lease decides when another server
 * may take over; it is the epoch that keeps the old one from writing. */
#pragma once

#include <ev.h>

#include "db/rows.h"

enum {
    /* How long it first lasts, since nothing renews it while the jobs are loaded. */
    LEASE_LOADING_MS = 120000
};

/* What the row says of the server that holds it. None is NULL, and the last two may be "". */
struct db_holder {
    char *home;      /* HOST:FOLDER. A server may take over from its own home at once */
    char *name;      /* in job ids */
    char *address;   /* where other hosts reach it */
    char *authority; /* the text of the cluster's key */
};

void db_holder_free(struct db_holder *holder);

/* Watching. This blocks. */

struct db_view {
    struct db_holder holder;
    bool expired;
    row_list accounting; /* the next of those rows: serial, line */
};

struct db_observer;

struct db_observer *db_observer_create(const char *conninfo);
void db_observer_destroy(struct db_observer *observer);

/* `accounted` is the last accounting row that is not wanted. Free the view either way. */
bool db_observe(struct db_observer *observer, int64_t accounted, struct db_view *view,
                struct error *err);
void db_view_free(struct db_view *view);

/* Holding. This is on the loop. */

struct db_lease;

/* Renews what db_start took. `asked_ms` is since_boot_ms before that. `lost` is called if another
 * server has taken over. */
struct db_lease *db_lease_keep(struct ev_loop *loop, const char *conninfo, int64_t epoch,
                               int64_t asked_ms, void (*lost)(void *context), void *context);

/* Whether it is certain that no other server has taken over. */
bool db_lease_holds(const struct db_lease *lease);

/* Blocks, to hand the lease back. Safe for NULL. */
void db_lease_close(struct db_lease *lease);
