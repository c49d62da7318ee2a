/* How the latest jobs ended while no history is kept. A short job may be gone before the qsub that
 * blocks on it has asked. None of it is stored. */
#pragma once

#include "server/job.h"

/* Its texts are interned. */
struct ending {
    int64_t job, exit_status;
    const char *owner;      /* see identity_owner_key */
    const char *deleted_by; /* NULL for a natural end */
};

struct endings {
    VEC(struct ending) ring;
    size_t noted;
};

/* For a finished job. It borrows its text, and has no owner. */
struct ending ending_of(const struct job *job);

void endings_note(struct endings *endings, const struct job *job);
void endings_free(struct endings *endings);

/* NULL if it is forgotten, or another user's. */
const struct ending *endings_find(const struct endings *endings, int64_t job,
                                  const struct identity *user);
