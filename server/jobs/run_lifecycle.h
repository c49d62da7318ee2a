/* A run's life: ordered, confirmed by its node, and ended. */
#pragma once

#include "server/model/vnode.h"

/* Pins the member, and books one node for each of its chunks. `index` is INDEX_NONE for a job that
 * is no array. For `walltime`, see shape_for_run. */
void run_order(struct server *server, struct job *job, int64_t index, struct member *member,
               struct vnode *const *vnodes, int64_t walltime);

/* The same in two steps, for a run that must wait for victims: see server/jobs/preemptors.h. */
struct run *run_keep_place(struct server *server, struct job *job, int64_t index,
                           struct member *member, struct vnode *const *vnodes, int64_t walltime);
void run_order_kept(struct server *server, struct run *run);

/* Takes back an order that was never sent. It does not count as a run. */
void run_withdraw(struct server *server, struct run *run);

/* What an agent reports. For the last two, set the run's results first. A failure that a node has
 * met goes to retries_note_failure first. */
void run_confirm(struct server *server, struct run *run);
void run_fail(struct server *server, struct run *run, enum start_failure failure, const char *why);
void run_end(struct server *server, struct run *run);
void run_lose(struct server *server, struct run *run);

/* For a run that awaits a larger copy: it goes on with that, or else its end is final. */
void run_retry_with(struct server *server, struct run *run, const struct member *copy);
void run_end_without_retry(struct server *server, struct run *run);

/* Ends a subjob that waits for another run. */
void run_discard(struct server *server, struct run *run, const char *by);

enum suspension {
    SUSPENDED_BY_OPERATOR,
    SUSPENDED_FOR_MAINTENANCE,
    SUSPENDED_BY_PREEMPTION, /* its nodes have confirmed that */
};

void run_suspend(struct server *server, struct run *run, enum suspension kind);

/* What a run that is suspended now gives back: see resource_outlasts_suspension. */
const char *released_on_suspension(const struct server *server);

/* Whether a suspended run resumes as soon as there is room. */
void run_set_resumes(struct server *server, struct run *run, bool resumes);

/* For a trial: puts a run on the books of nodes and limits, or takes it off with -1. */
void run_count_quietly(struct server *server, const struct run *run, int sign);

/* Seconds from TERM to KILL. */
int64_t run_kill_delay(const struct server *server, const struct run *run);

/* Ask run_resume_obstacle first. */
void run_resume(struct server *server, struct run *run);

/* Gives a run that is under way a shape that differs in its time limits alone. */
void run_reshape(struct server *server, struct run *run, struct shape *shape);

/* Frees one of its nodes, by its interned name, ahead of the rest. */
void run_vacate(struct server *server, struct run *run, struct host *host);

/* Books a run that was just loaded. */
void run_restore(struct server *server, struct run *run);

/* One of its nodes may be down. If that lasts, a run that is not yet launched fails to start. */
void run_await_hosts(struct server *server, struct run *run);
