/* Keeps the scheduler up with budgets. It hears only what each project has left. A job whose owner
 * may not use its project is not offered to it. */
#pragma once

#include "server/model/server.h"

/* Sends the projects that have changed, or with `all` every one. */
void mirror_budgets(struct server *server, bool all);

/* Offers anew, in slices, the jobs of the projects whose users have changed. */
void mirror_review_projects(struct server *server);
