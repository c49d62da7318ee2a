/* Keeps the scheduler up with budgets. It hears only what each project has left. A job whose owner
 * may not use its project is not offered to it. */
#pragma once

#include "server/model/job_walk.h"

typedef struct writer *(*writer_source)(struct server *server);

/* Sends the projects that have changed, or with `all` every one. */
void mirror_budgets(struct server *server, bool all, writer_source writer);

/* Visits, in slices, the jobs of the projects whose users have changed. */
void mirror_review_projects(struct server *server, job_visit offer_anew);
