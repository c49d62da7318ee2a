/* The cluster that is simulated: its nodes, and the policy that an admin would set with qmgr. */
#pragma once

#include "common/base/props.h"
#include "sched/simulate/trace.h"

struct site_node {
    char *name;
    props attributes;
};

struct site_queue {
    const char *name; /* the trace's */
    props attributes;
};

/* Among the grants, it stands for each project that has none of its own. */
#define EVERY_PROJECT "*"

/* Where the preemptible members of flexible jobs are. No PBS queue can have this name. */
#define SCAVENGER_QUEUE "(scavenge)"

/* Zeroed, with resources_create, is empty.  */
struct site {
    resource_table resources;
    VEC(struct site_node) nodes;
    int64_t ncpus;
    VEC(struct site_queue) queues;
    props server, sched;
    props grants;    /* amounts, by project */
    bool scavenging; /* it has SCAVENGER_QUEUE */
};

/* Whether some node has it. */
bool site_offers(const struct site *site, const char *resource);

/* The value of one of the scheduler's attributes, or its default. */
const char *site_sched_value(const struct site *site, const char *name);

/* The resources_default of that queue, or else of the server; or NULL. */
const char *site_queue_default(const struct site *site, const char *queue, const char *resource);

/* As share_measure. */
char *site_share_measure(const struct site *site);

void site_free(struct site *site);
