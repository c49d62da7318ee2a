/* What replays come to. Each is set beside the one in which every job is rigid. */
#pragma once

#include "sched/simulate/replay.h"

enum job_group {
    GROUP_ALL,
    GROUP_FLEXIBLE,
    GROUP_RIGID,
    GROUP_COUNT,
};

/* Times are in seconds, and all but wait_p95 are means. */
struct measures {
    double wait, wait_p95, turnaround, slowdown;
    double utilisation; /* the group's share of all cpu time, until the last job ends */
};

struct group_figures {
    double jobs;
    struct measures measured;
    struct measures as_rigid;           /* of the same jobs, when none is flexible */
    double least_ratio, greatest_ratio; /* of the two turnarounds, among the seeds */
    double floor;   /* the turnaround if each started at once, in its fastest way */
    size_t replays; /* in which it had jobs */
};

/* Means over the seeds. Zeroed, with a scenario, has none yet. */
struct figures {
    struct scenario scenario;
    size_t replays;
    struct group_figures groups[GROUP_COUNT];
    size_t never_started; /* for want of room under a limit; the most among the seeds */
    double preemptions[PREEMPT_METHOD_COUNT];
    double lost, lost_share; /* to preemption: cpu seconds, and their share of all cpu time */
};

void figures_add(struct figures *figures, const struct experiment *experiment,
                 const struct outcome *outcomes, const struct outcome *rigid);
