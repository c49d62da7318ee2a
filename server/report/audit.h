/* The server's log says who changed what. That is the user whose request is being run, and
 * otherwise the server. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"

/* Logs the words, and then who did it. */
void audit(const struct server *server, const char *format, ...) PRINTF_LIKE(2, 3);

/* A line for each value that differs. `subject` is like "node n1". */
void audit_changes(const struct server *server, const char *subject, const props *before,
                   const props *after);

/* A job's attributes, queues and resources before a change. Its variables may be secret. */
struct job_snapshot {
    props attributes;
    VEC(struct shape *) shapes; /* held; NULL for a member that is not in play */
};

struct job_snapshot audit_snapshot(const struct job *job);
void job_snapshot_free(struct server *server, struct job_snapshot *snapshot);

/* A line for each of those that has changed since. */
void audit_job(const struct server *server, const char *id, const struct job_snapshot *snapshot,
               const struct job *job);

/* Logs changes of holds. */
void audit_on_event(struct server *server, const struct event *event);
