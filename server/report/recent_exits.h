/* How the latest jobs ended while no history is kept. A short job may be gone before the qsub that
 * blocks on it has asked. None of it is stored. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"

/* Its texts are interned. */
struct job_exit {
    int64_t job, exit_status;
    const char *owner;      /* see identity_owner_key */
    const char *deleted_by; /* NULL for a natural end */
    bool of_array;
};

struct recent_exits {
    VEC(struct job_exit) ring;
    size_t noted;
};

/* For a finished job. It borrows its text, and has no owner. */
struct job_exit job_exit_of(const struct job *job);

void recent_exits_on_event(struct server *server, const struct event *event);
void recent_exits_free(struct recent_exits *exits);

/* NULL if it is forgotten, or another user's. */
const struct job_exit *recent_exits_find(const struct recent_exits *exits, int64_t job,
                                         const struct identity *user);
