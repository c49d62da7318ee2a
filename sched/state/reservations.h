/* Advance reservations and maintenance windows. They are on the calendar before any job, and stay
 * there until the server says that they are gone. rule_changes.c changes them. */
#pragma once

#include "sched/state/mirror.h"

struct reservation {
    char *name;
    struct span span;
    struct shape *shape; /* NULL for maintenance */
    strings nodes;       /* a name for each chunk; none until it is placed */
    char *owner, *group; /* NULL if an operator made it */
    bool refused;

    /* Made by bookings.c. */
    struct booking booking;
    struct bitmap node_set;
    struct bitmap slots; /* the consumables of which it has any */
    int64_t *unused;     /* of its share; laid out like the cluster's `available` */
    int64_t *used;       /* by its jobs, of each of the shape's resources */
    props idle;          /* the rest of those */
    int64_t runs;
    UT_hash_handle hh;
};

/* From a `reservation` message. The caller adds it to the mirror's table. */
struct reservation *reservation_read(struct catalog *catalog, const wire_value *message);

/* Takes it out of that table, and frees it. It is not on the calendar, unless that is stale. */
void reservation_drop(struct mirror *mirror, struct reservation *reservation);

/* Puts it on the calendar. `request` is that of its shape, or NULL for maintenance. */
void reservation_lay(struct mirror *mirror, struct reservation *reservation,
                     const struct request *request);

/* Takes it off. Its runs are not booked. */
void reservation_lift(struct mirror *mirror, struct reservation *reservation);

/* Takes all off an old calendar. */
void reservations_forget(struct mirror *mirror);

/* One that is past its end is expected to be gone in a second. */
void reservations_prolong(struct mirror *mirror);

/* What an advance reservation takes from the pools of the server and its home. The caller frees
 * the list. */
draw_list reservation_draws(const struct mirror *mirror, const struct reservation *reservation);

/* The node of each chunk. */
node_list reservation_look_up(const struct cluster *cluster, const struct reservation *reservation);

/* The advance reservation that this queue serves, or NULL. */
struct reservation *reservation_of_queue(const struct mirror *mirror, const char *queue);

/* Adds chunks to what is unused of its share, or takes them away. */
void reservation_count(struct reservation *reservation, const struct cluster *cluster,
                       const struct part *part, size_t node, int64_t count);

/* Counts a run within it, which is charged this, in or out. */
void reservation_count_run(struct reservation *reservation, const struct cluster *cluster,
                           const props *charge, int sign);

/* What users' reservations take from the run limits while the member would run, or with NULL
 * ever. The caller frees the list. */
limit_holds reservations_holds(const struct mirror *mirror, const struct member *member);
