/* The scheduler's copy of the server's state, with the starts that it has proposed laid over it. */
#pragma once

#include "sched/order.h"

struct mirror {
    int64_t now;
    props server, sched;
    struct cluster cluster;
    struct filters filters;
    struct usage *usage, *idle; /* the present, and every node up and free */

    struct catalog catalog;
    struct candidate *candidates;
    struct run *runs;
    VEC(struct run *) proposals;

    struct order order;
    struct candidate *arrivals; /* have yet to enter the order */
    bool reorder;               /* something changed that all turns depend on */
};

void mirror_init(struct mirror *mirror);
void mirror_free(struct mirror *mirror);

/* False if the message is not a change to the mirror. */
bool mirror_apply(struct mirror *mirror, const struct message *message);

/* Brings the usage and the order up to date after a batch of changes. The rest need that. */
void mirror_settle(struct mirror *mirror);

/* Where a shape could go at present. */
struct vacancy *mirror_vacancy(struct mirror *mirror, const struct shape *shape);

/* Counts a member as started until `pass.done`. */
void mirror_propose(struct mirror *mirror, const struct member *member, const node_list *nodes);

/* The field "nodes". */
void put_nodes(struct writer *out, const struct cluster *cluster, const node_list *nodes);
