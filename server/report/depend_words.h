/* What a job or a subjob waits for, in words. The caller frees each text. */
#pragma once

#include "server/model/job.h"

/* Such as "job 7.head to end (depend=afterany)". */
char *need_phrase(const struct server *server, const struct dependency *need);

/* NULL unless a dependency holds the job, or some of an array's subjobs. */
char *dependency_comment(const struct server *server, const struct job *job);

/* NULL unless the subjob waits for its counterpart, was deleted for it, or is held and has no run.
 */
char *subjob_wait_comment(const struct server *server, const struct job *job, int64_t index);
