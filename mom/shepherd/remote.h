/* Moving a run's files to and from another host, through the server and a courier there. Call these
 * as the owner, in an errand. They wait for as long as the server is away, and for a while if the
 * other host is. */
#pragma once

#include "mom/shepherd/job.h"

enum remote_outcome {
    REMOTE_DONE,
    REMOTE_FAILED,
    REMOTE_IS_HERE, /* nothing was done: the path is to be used on this host */
};

/* `aside` is as for output_path. `*filled` is the file that the other stream went to, or NULL, and
 * is replaced by this one's. */
enum remote_outcome remote_deliver(const struct job *job, enum stream_id id, int64_t aside,
                                   char **filled, struct error *err);

/* For entry number `entry` of the job's stagein or stageout, which is `local`@`place`. */
enum remote_outcome remote_stage(const struct job *job, bool inward, size_t entry,
                                 const char *local, const char *place, struct error *err);
