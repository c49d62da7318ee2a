/* `aftercorr`: each subjob waits for its counterpart, the subjob of another array that has its
 * index. Such a need holds no more than those subjobs, and is met when none is left. */
#pragma once

#include "server/model/job.h"

/* Has those of the job's subjobs wait for the need at that seat. The caller then refreshes the job.
 */
void counterparts_await(struct job *job, uint32_t seat, const rangeset *indices);

/* The parent's subjobs of these indices have ended. Frees or deletes those that waited for them. */
void counterparts_ended(struct server *server, struct job *job, struct dependency *need,
                        const rangeset *indices, bool succeeded);

/* Takes out of `indices` the subjobs of `parent` that have not ended. */
void keep_ended_subjobs(const struct job *parent, rangeset *indices);
