/* Keeps the scheduler's mirror, and the checker's list of resources, up to date. */
#pragma once

#include "common/proto/plan_answer.h"
#include "common/proto/scheduler.h"
#include "server/model/event.h"
#include "server/model/job_walk.h"
#include "server/model/shape.h"
#include "server/store/outbox.h"

struct mirror {
    VEC(struct job *) jobs; /* whose candidates have changed */
    VEC(struct run_key) runs;
    VEC(int64_t) gone_shapes;
    struct job_walk filling; /* of a new scheduler, which gets no `sync` until it has all */
    int edition;             /* counts the schedulers; a shape has that of the last to get it */
    bool unsynced, pass_ended;
    bool paused;          /* it is told that scheduling is off, while agents are coming back */
    VEC(int64_t) answers; /* to the plans of the pass so far */
    int64_t refusal_logged_ms[PLAN_ANSWER_COUNT];

    int64_t syncs;
    int64_t changes; /* counts the messages */
};

/* Sends a new scheduler everything, the jobs in slices. */
void mirror_attach(struct server *server, struct peer *scheduler);

/* The writer for one more change. The scheduler must be there. */
struct writer *mirror_writer(struct server *server);

/* The fields of a `waiting_job`. `requeued` is NULL for the job itself. */
void put_waiting_job(const struct server *server, struct writer *out, const struct job *job,
                     const struct run *requeued, int64_t count, struct member *const *members,
                     size_t member_count);

void mirror_resources(struct server *server);

/* Sends the shape if the scheduler does not have it yet. */
void mirror_shape(struct server *server, struct shape *shape);

/* The job's candidates are sent at the next flush. */
void mirror_job(struct server *server, struct job *job);

/* The same for one subjob, which may have been requeued. */
void mirror_subjob(struct server *server, struct run *run);

void mirror_flush(struct server *server);

void mirror_on_event(struct server *server, const struct event *event);
