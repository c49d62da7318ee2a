/* How the cluster is set up. Each seed has some of the features, so that they meet in all mixes and
 * the plain cluster is still tried. */
#pragma once

#include "tests/simulation/world.h"

enum feature {
    FEATURE_SUSPENSION,
    FEATURE_RUN_LIMITS,
    FEATURE_ROUTING, /* with limits on what is queued */
    FEATURE_QRUN,
    FEATURE_RESERVATIONS,
    FEATURE_LEASES,
    FEATURE_HOOKS,
    FEATURE_GRAPHS,       /* many jobs have dependencies */
    FEATURE_SMALL_SLICES, /* so that a few jobs are handled as thousands would be */
    FEATURE_PREEMPTION,
    FEATURE_BUDGETS,
    FEATURE_FALLBACKS,
    FEATURE_COUNT,
};

#define ROUTING_QUEUE "feed"
#define EXPRESS_QUEUE "urgent"
#define SCAVENGER_QUEUE "idle"
#define HOOK_NAME "policy"

void site_begin(void);
bool site_has(enum feature feature);

/* Whether a start may be taken back before its order has left, and its number be used again. */
bool site_withdraws_starts(void);

/* Whether every step has been written. Each must have its reply before the next is. */
bool site_is_set_up(void);
void site_put_next_step(struct writer *out);

/* The last step, which gives the hook its script. It is taken again if a worker is lost. */
bool site_lacks_script(void);
void site_note_script(void);

/* A change to a limit that no job reaches, which has the server count the others again. Or one of
 * whether a queue is preemptible. */
void site_put_idle_change(struct writer *out);
