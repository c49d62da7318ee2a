/* The server's run limits and pools, with scavengers counted in. No start may break them, but an
 * ordinary job gets back the share that scavengers have. */
#pragma once

#include "sched/state/scavengers.h"

bool scavenged_limits_admit(const struct mirror *mirror, const struct limit_claim *claim,
                            struct limit_breach *breach);

/* Whether such a run adds to what the limit counts. */
bool counts_in_breach(const struct job_owner *identity, const props *charge,
                      const struct limit_breach *breach);

/* Adds scavengers whose stopping lets the claim in, as far as there are any: those that are
 * stopping, and then the latest to start. Some may not be needed. */
void scavenged_limits_find(struct mirror *mirror, const struct limit_claim *claim, run_list *runs);

/* Counts the run against those limits and nothing else, or takes it out. */
void scavenged_limits_count(struct mirror *mirror, const struct run *run, int sign);

/* Whether the scavenger would take room in a run limit that a top job is about to need. */
bool scavenger_crowds_top_job(struct mirror *mirror, const struct member *member,
                              struct limit_breach *breach);
