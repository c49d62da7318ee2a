/* Calls that a request makes to the checker, the scheduler or an agent. */
#pragma once

#include "common/proto/checker.h"
#include "server/model/shape.h"
#include "server/request/request.h"

struct pending_call {
    int64_t number;
    struct request *request;
    struct peer *peer; /* NULL once it is answered */
    char *topic;
    int64_t due_ms;             /* 0, or when the request goes on without an answer */
    bool brief;                 /* that is too soon to tell whether the scheduler is stuck */
    struct message *answer;     /* NULL if the peer went away instead */
    VEC(struct shape *) shapes; /* held, since it names them */
};

enum call_state {
    CALL_NEW,     /* nobody has been asked about the topic */
    CALL_PENDING, /* the request waits */
    CALL_FAILED,
    CALL_ANSWERED,
};

enum call_state call_look_up(struct request *request, const char *topic, const wire_value **answer,
                             struct error *err);

/* Gives the `ask` of the answer that is now awaited from `peer`. */
int64_t call_expect(struct request *request, const char *topic, struct peer *peer);

/* As call_expect, for a call that the caller sends at once. */
struct call call_make(struct request *request, const char *topic, struct peer *peer);

/* Whether to ask the scheduler something that the request can do without. */
bool scheduler_is_responsive(const struct server *server);

/* Lets the call that was just made fail, unless the scheduler answers in a moment. */
void call_limit_wait(struct server *server);

/* The same, for a request that nobody should notice waiting. */
void call_wait_briefly(struct server *server);
void calls_expire(struct server *server);

/* Ends the wait of those on the topic, up to that number, with no answer. */
void calls_release(struct server *server, const char *topic, int64_t number);

/* Keeps a shape known to the scheduler for as long as the call that was just made. */
void call_keep_shape(struct server *server, struct shape *shape);

/* Sets `call` for the checker, and gives the writer to send it with. NULL if the checker is not
 * running, or the request has asked it too much. */
struct writer *call_checker(struct request *request, const char *topic, struct call *call,
                            struct error *err);

/* Asks the checker about an expression. False as for call_checker. */
bool call_check(struct request *request, const char *topic, struct check_call check,
                struct error *err);

/* False if the checker refuses the expression. While its verdict is out, the request waits. */
bool filter_vet(struct request *request, const char *filter, struct error *err);

/* Takes the message. */
void call_answered(struct server *server, struct peer *peer, struct message *answer);
void calls_peer_gone(struct server *server, struct peer *peer);
void calls_forget(struct request *request);

/* Forgets the checker's verdicts when resources change. */
void calls_on_event(struct server *server, const struct event *event);
