/* Letting a member into a queue: its filters, the queue's access lists and limits, and routing. */
#pragma once

#include "common/proto/requests.h"
#include "server/admit/backlog.h"
#include "server/model/object.h"
#include "server/request/request.h"

/* A member as a user describes it. */
struct draft {
    const char *queue;               /* NULL for the default */
    const char *name, *directory;    /* either may be NULL */
    const wire_value *own_variables; /* NULL, or those of v= */
    const char *on;                  /* the causes of a fallback, or NULL */
    props asked;
    int64_t after;
    bool generated;              /* by a range or a hook, not written by the user */
    bool own_walltime;           /* which no formula replaces */
    const wire_value *variables; /* NULL, or those that hooks set or drop */
    struct shape *shape;         /* once it is admitted */
    const char *first_queue;     /* likewise; the queue's own name, which is interned */
};

typedef VEC(struct draft) draft_list;

/* Lays one of a message's `members` over what the draft already holds. The request may wait. */
bool draft_read(struct request *request, const struct asked_member *member, struct draft *draft,
                struct error *err);

/* `text` is a duration, or empty for none. */
bool after_read(const char *text, int64_t *seconds, struct error *err);

/* Sets `nfilter` to all of a message's `filters`, if there are any. The request may wait. */
bool draft_set_filters(struct request *request, wire_list filters, props *asked, struct error *err);

/* Has the checker look at its job-wide and chunk filters. The request may wait. */
bool draft_vet(struct request *request, const props *asked, struct error *err);

enum admission_flag {
    ADMIT_STAYING = 1 << 0,    /* it, or a member beside it, was let into that queue already */
    ADMIT_BY_MANAGER = 1 << 1, /* past a disabled queue, access lists and limits */
    ADMIT_UNROUTED = 1 << 2,   /* it is not eligible, and so waits in a routing queue */
};

/* The queue that it names, or the default one. */
const struct queue *draft_destination(const struct server *server, const struct draft *draft,
                                      struct error *err);

bool draft_admit(struct server *server, const struct job *job, struct draft *draft, unsigned flags,
                 struct error *err);

/* In a queue that only routing leads to, a job also keeps to the bounds of the routing queue that
 * it came through, unless a manager has put it beyond them. */
bool draft_keeps_to_route(struct server *server, const struct member *member,
                          const struct draft *draft, struct error *err);

/* Takes out the draft at `index`, which `err` refused, with a warning. False, with nothing done,
 * unless it was generated, a limit is the cause, and another is left. */
bool drafts_drop(struct request *request, draft_list *drafts, size_t index,
                 const struct error *err);

/* Adds an admitted draft to the job, with a hold on `program`. */
struct member *draft_enrol(struct server *server, struct job *job, const struct draft *draft,
                           struct program *program);

void draft_free(struct server *server, struct draft *draft);
void drafts_free(struct server *server, draft_list *drafts);

/* Moves members out of routing queues, where a destination now takes them. True if any moved.
 * The limits that are in the way go into `blockage`, unless that is NULL. */
bool job_route(struct server *server, struct job *job, struct blockage *blockage);

/* A hold on the shape that it has in an execution queue, or would get there; or NULL. */
struct shape *shape_after_routing(struct server *server, const struct job *job,
                                  struct shape *shape);

/* Adds a sentence for each destination that refuses a member that waits in a routing queue. */
void member_route_refusals(struct server *server, const struct job *job,
                           const struct member *member, strings *refusals);

/* Whether QUEUE or QUEUE@SERVER is of this server. */
bool destination_is_here(const struct server *server, const char *destination);

/* Whether a job that keeps `staying` members in play can take `added` more. */
bool job_has_room(const struct job *job, size_t staying, size_t added, struct error *err);

/* Whether the job's record can hold the drafts that are admitted so far, beside its members. */
bool drafts_fit(const struct job *job, const draft_list *drafts, struct error *err);

/* Says which member was refused, at the end of the first line. */
void error_name_member(struct error *err, size_t number);

/* The routing queue that the member waits in, or NULL. */
const struct queue *routing_queue_of(const struct server *server, const struct member *member);

/* For a member that is new or changed. In a set it waits behind the jobs submitted so far. */
void member_begin_waiting(const struct server *server, const struct job *job,
                          struct member *member);
