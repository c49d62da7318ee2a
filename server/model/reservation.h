/* Advance reservations and maintenance windows. An advance reservation has a queue of its own name,
 * which is started for as long as the reservation runs. */
#pragma once

#include "server/model/vnode.h"

/* Records store these numbers. */
enum reservation_state {
    RESERVATION_UNCONFIRMED,
    RESERVATION_CONFIRMED,
    RESERVATION_RUNNING,
    RESERVATION_ENDING, /* its jobs are being deleted */
    RESERVATION_DENIED, /* kept for a moment, and not stored, so that its owner can learn why */
};

/* Its texts are interned. */
struct reservation {
    const char *name; /* R27 or M39 */
    int64_t number;
    enum reservation_state state;
    const char *user, *host, *title, *denial;
    const char *group, *entrance, *home; /* an ordinary user's: see reservation_find_home */
    int64_t created, start, end;
    bool by_operator;
    struct shape *shape; /* NULL for maintenance */
    strings nodes;       /* one for each chunk, or each that is to be maintained */

    props held;                /* the names of those nodes */
    struct reserved_job *jobs; /* by id: each that has a member in its queue, and some that had */
    struct work eviction;
    size_t left_to_evict;
    const char *evicted_by;
    int64_t due;
    double used_rate, idle_rate; /* see fairshare_book_idle */
    UT_hash_handle hh;
};

struct reservation *reservation_find(const struct server *server, const char *name);

/* The queue whose limits count the jobs in this one: itself, unless it has a home. */
const char *queue_home(const struct server *server, const char *queue);

/* NAME.SERVER. The caller frees it. */
char *reservation_id(const struct server *server, const struct reservation *reservation);

/* For one that was never added. */
void reservation_free(struct server *server, struct reservation *reservation);

/* The ids of those that have the node, joined by commas, or NULL. The caller frees it. */
char *vnode_reservations(const struct server *server, const struct vnode *vnode);
bool vnode_is_in_maintenance_window(const struct server *server, const struct vnode *vnode);

bool reservation_holds_nodes(const struct reservation *reservation);

/* For the queue of an ordinary user's reservation, the one that it was submitted to. Else NULL. */
const char *queue_entrance(const struct server *server, const char *queue);
