/* The future: when what runs will end, and what is booked after that. Like an occupancy, it is
 * valid until the cluster becomes stale. */
#pragma once

#include "sched/cluster/occupancy.h"
#include "sched/time/outlook.h"
#include "sched/time/pools.h"

/* What a job or a reservation is to have. It counts only while it is laid on the calendar. */
struct booking {
    struct span span;
    VEC(struct hold) lines;
    size_t node_holds; /* how many of those, from the first, are on nodes */
    VEC(uint64_t) loads;
    bool reserves; /* it is a reservation's */
    bool laid;
    size_t slot; /* in the calendar's list, while it is laid */

    /* Only of a wide one: the nodes on which it leaves no cpu, and the cluster's stamp then. */
    struct bitmap filled;
    uint64_t filled_at;
};

struct calendar {
    int64_t now;
    const struct cluster *cluster;
    const struct occupancy *present;
    struct timeline *nodes;
    size_t cpu_slot;
    struct outlooks outlooks;
    VEC(struct booking *) bookings; /* those that are laid, the wide ones first */
    size_t wide_count;
    struct change_list gained; /* the nodes that may have more room than before, at some time */
    uint64_t visits;           /* the work of all searches so far, where a look at a node is 1 */
    uint64_t era;              /* while it stays the same, so does `now`, and room only shrinks */

    /* Scratch: the view that the placer is shown, and two loads. */
    struct occupancy *view;
    uint64_t *load, *other_load;
};

struct calendar *calendar_create(const struct occupancy *present);

/* What is laid counts in the copy for good, whatever becomes of it. */
struct calendar *calendar_copy(const struct calendar *calendar);
void calendar_free(struct calendar *calendar);

/* Counts running chunks in, or out if `sign` is negative. `reserved` is NULL, or
 * the consumables that a reservation has booked for them. */
void calendar_count_run(struct calendar *calendar, const struct request *request,
                        const struct stretch *chunks, int sign, int64_t end,
                        const struct bitmap *reserved);

/* The node itself has changed. */
void calendar_touch(struct calendar *calendar, size_t node);

/* A booking that was lifted stays off its nodes: for good, or for some who were behind it. */
void calendar_note_gain(struct calendar *calendar, const struct booking *booking);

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

/* Notes that a booking, which is about to be laid, fits around all that is laid. */
void booking_note_fit(struct booking *booking);

/* Whether one of its holds on a node is known to fit still, since nothing has changed there. */
bool calendar_still_fits(const struct calendar *calendar, const struct hold *hold);

/* Takes out the nodes on which a booking leaves the part nothing during the span. It is a quick
 * first cut: a large job that waits may keep thousands of nodes that look free. */
void calendar_drop_filled(const struct calendar *calendar, const struct part *part,
                          struct span span, struct bitmap *nodes);

/* The last time before `time` at which a booking starts, or 0. */
int64_t calendar_start_before(const struct calendar *calendar, int64_t time);
