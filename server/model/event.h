/* What has happened. Whoever emits an event knows none of its listeners: server/listeners.c hands
 * it to each in turn, at once. Events that a listener emits are dealt with first. */
#pragma once

#include "common/base/props.h"
#include "common/pbs/rangeset.h"

/* After each, the fields that it sets. */
enum event_kind {
    EVENT_JOB_QUEUED,      /* job: it has entered a queue */
    EVENT_JOB_SUBMITTED,   /* job: qsub has made or joined it */
    EVENT_JOB_ALTERED,     /* job, changes */
    EVENT_JOB_CHANGED,     /* job, number: its last state. That was worked out again */
    EVENT_JOB_AVOIDS,      /* job, and run if it alone is meant: it must avoid other nodes */
    EVENT_JOB_PROGRESSED,  /* job, index: it has started, or is requeued */
    EVENT_SUBJOBS_DROPPED, /* job, indices: they will never start */
    EVENT_JOB_DELETED,     /* job, by, and index or indices */
    EVENT_JOB_TAKEN_AWAY,  /* job: deleted by someone other than its owner */
    EVENT_JOB_EVICTED,     /* job: deleted with its reservation */
    EVENT_JOB_ABORTED,     /* job, text: the server is about to delete it */
    EVENT_JOB_UNSTARTED,   /* job: it is about to finish, and has never run */
    EVENT_JOB_FINISHED,    /* job */
    EVENT_HOLDS_CHANGED,   /* job, index or indices, old_holds, holds */
    EVENT_MEMBERS_ADDED,   /* job, number: how many it had before */
    EVENT_MEMBER_DELETED,  /* job, member */
    EVENT_JOB_SCORED,      /* job: its members may have crossed the formula's threshold */
    EVENT_ACCRUAL_CHANGED, /* job: only its eligible time has */
    EVENT_ARRAY_BEGUN,     /* job */

    /* These all set job and run. */
    EVENT_RUN_PLACED,        /* it has been given nodes */
    EVENT_RUN_BOOKED,        /* number: 1 as it takes its resources, -1 as it gives them back */
    EVENT_RUN_CHANGED,       /* in what it holds */
    EVENT_RUN_STANDING,      /* it has changed in what a choice of victims goes by */
    EVENT_RUN_PREEMPTING,    /* it is booked, and its victims wait for the runjob hooks */
    EVENT_RUN_PREEMPTED,     /* it is about to be stopped for another */
    EVENT_RUN_ORDERED,       /* it is booked, and its job's state says so */
    EVENT_RUN_SISTERS_READY, /* its first node may start it */
    EVENT_RUN_SENDING,       /* its order is about to leave, but only once the run is `vetted` */
    EVENT_RUN_GIVEN_UP,      /* it cannot start */
    EVENT_RUN_STARTED,
    EVENT_RUN_SUSPENDED,
    EVENT_RUN_RESUMED,
    EVENT_RUN_STOPPING,    /* it is to be killed */
    EVENT_RUN_LEFT_HOST,   /* host: ahead of its other nodes */
    EVENT_RUN_RERUN,       /* it has ended, and is about to be requeued */
    EVENT_SUBJOB_FINISHED, /* also for one that was deleted while it waited for another run */
    EVENT_RUN_ENDED,       /* for good, on its nodes. Its job has yet to be refreshed */

    EVENT_VNODE_CHANGED,  /* vnode, number: 1 if its sharing is among what has changed */
    EVENT_HOST_CONNECTED, /* host, message: its agent's hello */
    EVENT_HOST_REPORTED,  /* host, message: news from its hooks */

    /* These all set reservation. */
    EVENT_RESERVATION_REQUESTED,
    EVENT_RESERVATION_CONFIRMED,
    EVENT_RESERVATION_BEGUN,
    EVENT_RESERVATION_ENDING, /* by, unless the server ends it. Its state has yet to change */
    EVENT_RESERVATION_CHANGED,

    EVENT_OBJECT_CHANGED,    /* object */
    EVENT_OBJECT_REMOVED,    /* object, which is about to be freed */
    EVENT_RESOURCES_CHANGED, /* their definitions */
    EVENT_HOOKS_CHANGED,     /* the hooks, or the resources that they see */
    EVENT_FAIRSHARE_CHANGED, /* the factors that the scheduler sorts by */
    EVENT_CLOCK_CHANGED,     /* number: its id. See common/pbs/wait_clocks.h */
    EVENT_SHAPE_FREED,       /* shape, which is still there */
};

/* All that it points to is borrowed. */
struct event {
    enum event_kind kind;
    unsigned old_holds, holds;
    struct job *job;
    struct run *run;
    int64_t index; /* a subjob's, or INDEX_NONE */
    int64_t number;
    const char *by; /* USER@HOST */
    union {
        const struct member *member;
        const rangeset *indices;
        const props *changes;
        const char *text;
        const wire_value *message;
        const struct shape *shape;
    };
    union {
        struct vnode *vnode;
        struct host *host;
        struct reservation *reservation;
        const struct object *object;
    };
};

/* As in emit(server, EVENT_JOB_FINISHED, .job = job). */
#define emit(server, ...) (server)->dispatch(server, &(struct event){.kind = __VA_ARGS__})
#define emit_run(server, what, subject) emit(server, what, .job = (subject)->job, .run = (subject))
