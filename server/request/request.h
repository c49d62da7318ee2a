/* A command's request. A handler first gathers what it needs. If any of that is not at hand (a job
 * from history, a script, a verdict on a filter), the handler returns without having changed
 * anything, and runs again from the top once it has arrived. So its checks and its changes always
 * happen in one step, against the state of that moment. */
#pragma once

#include "server/model/event.h"
#include "server/model/job.h"
#include "server/model/program.h"
#include "server/store/outbox.h"

/* What it has read from the database: see server/request/history.h. */
struct history {
    struct recalled *recalled;
    VEC(struct asked_query) queries;
    VEC(struct subjob_scan) scans;
    struct query *wanted_jobs;
    bool too_large; /* those did not all fit in the answer */
    int64_t view;   /* the last commit when it began to read */
    struct request *prev, *next;
};

struct request {
    struct server *server;
    struct peer *peer; /* NULL once the command has gone */
    const struct identity *user;
    enum role role;
    int64_t serial;
    struct message *message;
    const wire_value *body;
    bool checked; /* against its description */

    struct writer reply; /* open, for the handler's fields */
    strings warnings;
    bool waiting;       /* the handler lacked something */
    size_t outstanding; /* queries and calls */
    size_t filters_asked;
    bool wants_contents, consults;
    int64_t awaited_job;
    bool follows;       /* it waits for an event */
    int64_t next_event; /* from which it goes on then */
    struct work *work;  /* of a request that the server makes itself, and that has no peer */
    work_step resume;   /* with which that goes on */
    struct history history;
    struct request *prev, *next;
    struct request *prev_awake, *next_awake; /* `prev_awake` is set while it is on that list */
};

struct requests {
    int64_t received;
    const struct identity *acting; /* whose handler is running, or NULL */
    struct request *parked, *awake;
    struct request *readers; /* see history_oldest_view */
    VEC(struct pending_call) calls;
    int64_t calls_made;
    struct retry *retries;
    props vetted_filters;
    int resource_changes; /* a verdict holds only for the definitions that it was asked about */
    int64_t scheduler_heard_ms; /* of its latest message */
    bool scheduler_silent;      /* it let a call's time run out, and has said nothing since */
    int64_t answer_due_ms;      /* see calls_expire */
};

struct asked_query {
    enum query_kind kind;
    int64_t numbers[3];
    struct query *query; /* the request's own once it is answered */
    bool answered;
};

/* A line for the command to print on standard error, if the request succeeds. */
void request_warn(struct request *request, const char *format, ...) PRINTF_LIKE(2, 3);

/* One of its queries or calls has been answered. */
void request_progress(struct request *request);

/* As content_get, but the request runs again when the bytes are there. */
bool request_content(struct request *request, const struct content_ref *ref, struct bytes *body);
void requests_contents_arrived(struct server *server);

/* The request runs again when the job has started or finished. */
void request_await_job(struct request *request, struct job *job);
void requests_on_event(struct server *server, const struct event *event);

/* USER@HOST of whoever has their request run now, or else of the server. The caller frees it. */
char *requests_actor(const struct server *server);

/* Lets it run again, unless it still waits for an answer. */
void request_wake(struct request *request);

/* Whether its request waits for something that all users share, and that answers one thing at a
 * time: the database's reader, the checker or the scheduler. If so, it will become resumable. */
bool peer_consults(const struct peer *peer);

/* About how many bytes its requests have added to the next commit, since this was last asked. */
size_t peer_take_load(struct peer *peer);
