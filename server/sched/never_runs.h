/* Tells the owner of a job that can never run so, as it is submitted or changed. The job is kept,
 * since nodes may be added and limits raised. */
#pragma once

#include "server/admit/admission.h"
#include "server/model/shape.h"

/* What is known of the requests seen so far, in one edition of the mirror. */
struct never_runs {
    int64_t edition;
    props causes;      /* "" for one that could run */
    strings witnesses; /* nodes, in any edition, that took long to find for a request */
};

void never_runs_free(struct never_runs *never_runs);

/* The limit or reservation that forbids it whatever the nodes, or NULL. The caller frees it. */
char *rule_against(struct server *server, const struct job *job, struct shape *shape);

/* Why no nodes could run it: "" if some could, or if that is not known. NULL while the request
 * waits for the scheduler. */
const char *nodes_against(struct request *request, struct shape *shape);

/* The drafts are added to the job's members, or replace `changed`, or with `all_changed` every
 * one. The request may wait, but only for a moment. */
void warn_if_never(struct request *request, const struct job *job, const draft_list *drafts,
                   const struct member *changed, bool all_changed);
