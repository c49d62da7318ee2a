/* The scheduler's copy of the server's state, with the starts that it has proposed laid over it. */
#pragma once

#include "sched/state/filter_budget.h"
#include "sched/state/order.h"
#include "sched/state/rotation.h"
#include "sched/state/scoring.h"
#include "sched/state/top_jobs.h"

/* How far priority.c has come with setting the turns anew. */
struct renewal {
    bool under_way;
    int pauses;         /* by those who read the order over several steps */
    uint64_t completed; /* how many have been */

    /* Some turns rest on whether a member could ever run. That is checked shape by shape. */
    bool assumes, misjudged;
    uint64_t checked_for; /* the capacity_stamp when the latest check began */
    int64_t next_shape;   /* the id at which it goes on, or 0 */
    int64_t checked_at;
};

/* How far spanning.c has come. */
struct span_review {
    bool needed, misfiled;
    uint64_t begun_at;  /* the cluster's stamp when the latest began */
    int64_t next_shape; /* the id at which it goes on, or 0 */
    int64_t second, work;
};

/* The slots as of the latest pass; see depths.h. */
struct depths {
    size_t shared, shared_taken;
    size_t left; /* of all kinds */
    bool owes_victims;
};

struct mirror {
    int64_t now;
    props server, sched;
    struct cluster cluster;
    struct filters filters;

    /* Made by bookings.c. */
    struct occupancy *occupancy, *idle; /* the present, and every node up and free */
    struct calendar *calendar;
    struct scavengers *scavengers; /* NULL while no queue is preemptible */
    struct limiters limiters;      /* the server's, like `pools` */
    pool_list pools;
    struct reading *readings; /* see readings.h */
    bool limited;             /* the server or some queue has run limits */
    bool soft_limited;        /* likewise, soft ones */
    bool soft_limits_read;    /* since soft_limits_take_changes */
    bool lacks_nodes;         /* a run or a reservation has named a node that is not there */
    uint64_t capacity_stamp; /* counts the changes to what could run once all that runs has ended */
    uint64_t rules_stamp; /* counts the changes to settings, reservations and all turns, and nodes
                             removed */

    VEC(double) capacity;        /* for delays.c: all nodes' amounts, by slot */
    uint64_t capacity_summed_in; /* the capacity_stamp then */

    struct preemption *preemption; /* NULL while that is off */

    struct catalog catalog;
    struct candidate *candidates;
    struct candidate *upcoming; /* for estimates: jobs of which more is to come into play */
    struct run *runs;
    VEC(struct run *) proposals;
    turn_heap soft_runs;       /* see soft_runs.h */
    VEC(struct run *) plans;   /* that await answers: each proposal, and NULL for each `stop` */
    VEC(struct run *) stopped; /* by those; see stops.h */
    struct reservation *reservations;
    struct budgets *budgets;

    struct scoring scoring;
    struct renewal renewal;
    struct rotation rotation;
    VEC(struct job_key) threshold_news; /* of candidates, for the server */
    struct span_review span_review;
    struct order order;
    struct candidate *arrivals;   /* have yet to enter the order */
    struct candidate *put_off;    /* likewise, once they are prepared */
    VEC(struct job_key) avoiding; /* have just entered the order, and keep off some nodes */
    struct filter_budget budget;
    bool reorder; /* something changed that all turns depend on */

    uint64_t passes;
    bool pass_unfinished; /* the last left work for another, which is to follow at once */
    struct top_jobs top_jobs;
    struct depths depths;
    props top_charge; /* the most of each resource that any of them is charged */
};
