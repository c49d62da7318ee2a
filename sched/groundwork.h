/* Shares the scheduler between users. Before a request can be placed, its filters are compiled and
 * tried on the nodes, and each of its parts is matched against them, which can take minutes for one
 * job. So that is done a step at a time, each owner has a share of each second for it, and what is
 * not ready is left out of the passes meanwhile. Work is reckoned, not timed: see expr_work. */
#pragma once

#include "sched/jobs.h"

struct mirror;

/* Zeroed is empty. */
struct groundwork {
    struct debt *debts;
    int64_t now;
    bool unfinished; /* something was put off in this second */
};

/* Grants new shares if the clock has moved. True if what was put off may then go on. */
bool groundwork_set_time(struct groundwork *groundwork, int64_t now);

/* Whether using the shape now needs no groundwork. */
bool groundwork_is_done(struct mirror *mirror, struct shape *shape);

/* Each does what the owner's share allows. True if all is done. */
bool groundwork_for_shape(struct mirror *mirror, const char *owner, struct shape *shape);
bool groundwork_for_job(struct mirror *mirror, const struct candidate *candidate);

/* The same for all that is in the order, once the cluster has been arranged anew. */
bool groundwork_renew(struct mirror *mirror);

/* Questions use filters too. */
bool groundwork_allows_question(struct groundwork *groundwork, const char *owner);
void groundwork_charge(struct groundwork *groundwork, const char *owner, uint64_t work);

void groundwork_free(struct groundwork *groundwork);
