/* Who is over a soft limit. Such a limit stops nothing; it only lowers its owner's standing. */
#pragma once

#include "sched/state/mirror.h"

enum {
    OVER_QUEUE_LIMIT = 1 << 0, /* of the queue, or of its home */
    OVER_SERVER_LIMIT = 1 << 1,
};

/* A start or a stop that is only thought of. */
struct run_step {
    const struct job_owner *identity;
    const struct shape *shape;
    const props *charge; /* NULL for the shape's resources */
    int sign;            /* 1 for a start, -1 for a stop */
};

/* A user, group or project, or with LIMIT_OVERALL everyone, that has crossed a soft limit. */
struct soft_change {
    const struct queue *queue; /* NULL for the server; valid until the mirror changes */
    enum limit_scope scope;
    const char *name; /* interned */
};

typedef VEC(struct soft_change) soft_changes;

/* The OVER_ bits of that owner's jobs in the queue. */
unsigned soft_limits_over(const struct mirror *mirror, const struct job_owner *identity,
                          const struct queue *queue);

/* What they would be after these steps. */
unsigned soft_limits_over_after(const struct mirror *mirror, const struct job_owner *identity,
                                const struct queue *queue, const struct run_step *steps,
                                size_t count);

/* Adds those who have crossed a soft limit, either way, since the last call. False if the limits
 * have been read anew since, so that anyone may have. */
bool soft_limits_take_changes(struct mirror *mirror, soft_changes *changes);
void soft_changes_free(soft_changes *changes);
