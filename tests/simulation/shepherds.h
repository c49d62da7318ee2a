/* A model of pbs_shepherd, with its run's record and the owner's processes. */
#pragma once

#include "tests/simulation/network.h"
#include "tests/simulation/truth.h"

struct shepherd {
    int node;
    struct run_key key;
    char name[80];

    /* The record. */
    struct message *order;
    struct writer started, outcome;
    bool begun, synced, of_earlier_boot;
    bool over; /* the job's top process has ended by itself, here or on the first node */

    /* The shepherd's own process, and its socket to the agent. */
    bool alive, taking_over, terminating, lost_lease;
    mailbox orders, reports;

    /* The owner's processes, which may outlive it. */
    bool running, suspended;
    int64_t ends_ms, suspension;

    /* What the agent knows. */
    bool attended, heard_outcome;
};

typedef VEC(struct shepherd *) shepherd_list;

/* One for each record on any node. */
extern shepherd_list shepherds;

struct shepherd *shepherd_find(int node, struct run_key key);

/* Makes the record, and no process yet. */
struct shepherd *shepherd_create(int node, struct run_key key, struct bytes order);
void shepherd_remove(struct shepherd *shepherd);

/* Its socket has been connected. */
void shepherd_repeat_reports(struct shepherd *shepherd);

/* Every process ends, and what had not reached the disk may be lost. */
void shepherds_power_cut(int node);

/* Every process ends at once. */
void shepherds_lose_lease(int node);

/* Actions. */
bool shepherds_work(void);
bool shepherds_crash(void);
