/* Finds, for one pass, the next member that has a chance, without a look at the others.
 *
 * A cell of the index is tested by its least request. If even that has no room, the cell is
 * dismissed for the pass, since room only shrinks. In the next pass only a node that has changed
 * can help it, so it is tested against those alone. A test may pass a member that cannot start, but
 * never fails one that can. */
#pragma once

#include "sched/state/mirror.h"

struct search {
    struct mirror *mirror;
    bool for_slots; /* a member that can only be booked has a chance too */
    bool has_served;
    bool knows_lenders; /* of the level of `served`; see lenders.c */
    struct turn served; /* if it has, members before this have had their turn */

    node_list changed; /* since the last pass began */
    struct bitmap changed_set;
    size_t likely;                 /* the node that had room last */
    VEC(struct cohort *) searched; /* whose own indexes were */
    bool passed_slotless; /* it failed a member that cannot be booked, ahead of some slots */
};

struct search search_begin(struct mirror *mirror);
void search_end(struct search *search);

/* Under round_robin each rota has its own `served`. The first takes up that of the member's. */
void search_turn_to(struct search *search, const struct member *member);
void search_note_served(struct search *search, const struct member *member);

/* The first member with a chance whose turn is before `bound`, which may be NULL; or NULL. */
struct member *search_first(struct search *search, const struct turn *bound);

/* The member with a chance, of the same owner and level with it, that the owner would most like to
 * start before `member`: one of a job with a higher priority. NULL if there is none. */
struct member *search_preferred(struct search *search, const struct member *member);

/* A start can make a filter that reads occupancy true. */
void search_note_start(struct search *search, const node_list *nodes);

/* A slot on these nodes was given up. */
void search_note_room(struct search *search, const node_list *nodes);

/* For when that slot was laid in this pass, and so may have ruled out members whose turn is to
 * come. */
void search_reconsider(const struct search *search);
