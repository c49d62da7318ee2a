/* The future: when what runs will end, and what is booked after that. Like an occupancy, it is
 * valid until the cluster becomes stale. */
#pragma once

#include "sched/cluster/occupancy.h"
#include "sched/time/pools.h"

/* A node's load is these counts of chunks, and then its row of consumables. */
enum {
    LOAD_CHUNKS,
    LOAD_EXCLUSIVE,
    LOAD_HOST_EXCLUSIVE,
    LOAD_SLOTS,
};

struct booking_line {
    struct timeline *line;
    size_t load_at;
    bool reads_load;
};

/* What a job or a reservation is to have. It counts only while it is laid on the calendar. */
struct booking {
    struct span span;
    VEC(struct booking_line) lines;
    VEC(uint64_t) loads;
    struct bitmap filled; /* the nodes on which it leaves no cpu; zeroed if it has no nodes */
    uint64_t filled_at;   /* the cluster's stamp when that was found */
    bool laid;
};

struct calendar {
    int64_t now;
    const struct cluster *cluster;
    const struct occupancy *present;
    struct timeline *nodes;
    size_t cpu_slot;
    int64_t *cpu_times;    /* see calendar_cpu_times; a row of nodes for each power of two */
    struct bitmap changed; /* the nodes for which those are out of date */
    VEC(struct booking *) bookings; /* those that are laid */
    struct change_list gained; /* the nodes that may have more room than before, at some time */
    uint64_t era;              /* while it stays the same, so does `now`, and room only shrinks */

    /* Scratch: the view that the placer is shown, and three loads. */
    struct occupancy *view;
    uint64_t *load, *other_load, *spare_load;
};

struct calendar *calendar_create(const struct occupancy *present);

/* What is laid stays laid, and must not be lifted from the copy. */
struct calendar *calendar_copy(const struct calendar *calendar);
void calendar_free(struct calendar *calendar);

/* Counts running chunks in, or out if `sign` is negative. `reserved` is NULL, or
 * the consumables that a reservation has booked for them. */
void calendar_count_run(struct calendar *calendar, const struct request *request,
                        const struct stretch *chunks, int sign, int64_t end,
                        const struct bitmap *reserved);

/* The node itself has changed, or a booking has left it for good. */
void calendar_touch(struct calendar *calendar, size_t node);

/* These fill a zeroed booking, before it is laid. */
void booking_add_chunks(struct booking *booking, struct calendar *calendar,
                        const struct request *request, const node_list *nodes, bool reads_load);
void booking_add_whole_node(struct booking *booking, struct calendar *calendar, size_t node);
void booking_add_draws(struct booking *booking, const draw_list *draws);

/* Each does nothing if that is so already. */
void calendar_lay(struct calendar *calendar, struct booking *booking);
void calendar_lift(struct calendar *calendar, struct booking *booking);

/* Leaves it zeroed. Lift it first, unless the calendar goes too. */
void booking_free(struct booking *booking);

/* For each node, a time before which its runs leave it too few cpus for a chunk of the part. */
const int64_t *calendar_cpu_times(struct calendar *calendar, const struct part *part);

/* Takes out the nodes on which a booking leaves the part nothing during the span. It is a quick
 * first cut: a large job that waits may keep thousands of nodes that look free. */
void calendar_drop_filled(const struct calendar *calendar, const struct part *part,
                          struct span span, struct bitmap *nodes);

/* The last time before `time` at which a booking starts, or 0. */
int64_t calendar_start_before(const struct calendar *calendar, int64_t time);
