/* What users are told of preemption. The caller frees each text, which is NULL if there is nothing
 * to tell. */
#pragma once

#include "server/model/preemption.h"

/* "preempted by suspension for job 7.head", for a run that gives way or last did. It takes NULL. */
char *preemption_phrase(const struct run *run);

/* "job 3.head to stop", for a run that is preempting. */
char *preemptor_awaited_phrase(const struct server *server, const struct run *run);

/* What follows "Job run at ... on ..." for either side. */
void preemption_add_remarks(struct buf *out, const struct run *run);

/* Sentences for qstat --why. `run` may be NULL. */
void preemption_explain(struct server *server, struct run *run, strings *lines);
