/* The jobs that wait in routing queues, by what they wait for. Jobs that every limit treats alike
 * share a lane, and only its first is tried. A lane waits at a gate for each destination that was
 * full: the one limit that refused it there. A gate finds its first lane that the room would do
 * for. */
#pragma once

#include "common/pbs/limiter.h"
#include "server/model/job_walk.h"

struct backlog {
    struct lane *lanes; /* by key */
    struct gate *gates; /* by key */
    VEC(struct gate *) open;
    bool changed;        /* some job has, since the gates were last looked at */
    int64_t reckoned_in; /* the oldest cluster_edition by which whole nodes were too much, or 0 */
    struct work routing;
    struct job_walk review; /* after a change to the queues */
};

/* A lane's place at a gate. */
struct stop {
    struct gate *gate;
    int64_t wanted;       /* the room that it waits for */
    struct job *first;    /* of its lane */
    int64_t least_wanted; /* in its subtree */
    struct stop *before, *after;
};

/* What an attempt to route a job has met. Zeroed is nothing. */
struct blockage {
    struct buf key;
    VEC(struct stop) stops;
};

/* A limit has refused the job a member of this shape. */
void blockage_add(struct server *server, struct blockage *blockage, const struct job *job,
                  struct shape *shape, const struct limit_breach *breach);

/* Enters the job, or moves it, and takes the blockage. The limits must count it as it now is. */
void backlog_put(struct server *server, struct job *job, struct blockage *blockage);
void blockage_free(struct blockage *blockage);

/* Does nothing for a job that is not there. */
void backlog_remove(struct backlog *backlog, struct job *job);

/* The earliest job for which room has come free, or NULL. Put it again or remove it. */
struct job *backlog_next(struct server *server);

void backlog_free(struct backlog *backlog);
