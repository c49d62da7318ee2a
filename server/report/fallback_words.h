/* The story of a job's earlier runs and of its fallbacks, for listings. `run` is that of a job or
 * of one subjob, and may be NULL. The caller frees each text. */
#pragma once

#include "server/model/recovery.h"

/* How its latest earlier run ended, as a clause, or NULL. */
char *last_failure_phrase(const struct run *run);

/* What the member has to do with earlier runs, before `comment`. Either may be NULL. */
char *member_story(const struct job *job, const struct run *run, const struct member *member,
                   const char *comment);

/* The state that qstat --members shows, where earlier runs or `on` decide it; or NULL. */
const char *member_fallback_state(const struct server *server, const struct job *job,
                                  const struct run *run, const struct member *member);
