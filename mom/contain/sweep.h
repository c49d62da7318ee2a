/* For a node whose agent has stopped, and so sends no new shepherd after one that has died. */
#pragma once

/* Ends what is left of each run without a shepherd, and removes its cgroup. The records stay, for
 * the next agent to report. */
void sweep_abandoned_runs(const char *node);
