/* What the core asks of the edge. */
#pragma once

#include "common/base/text.h"

enum peer_kind {
    PEER_CLIENT,
    PEER_AGENT, /* a client that has said agent.hello */
    PEER_SCHEDULER,
    PEER_CHECKER,
    PEER_HOOK_WORKER,
};

struct delivery {
    void *link;
    struct buf frames;
    bool hang_up; /* after the frames */

    /* Unless NULL, the agent to which the connection becomes a stream, instead of just closing. */
    void *stream_link;
    struct buf stream_header;
};

struct mail {
    char *owner; /* of the job */
    char *mailer, *sender;
    strings recipients;
    char *text;          /* with its headers */
    char *summary;       /* a line that stands for it in a digest, or NULL if it goes alone */
    bool is_consequence; /* of something that may have struck other jobs too */
    bool is_unasked;     /* the job's mail options and the mailer are all the defaults */
};

/* A run of the site's fence_command. */
struct fence {
    char *command, *node;
    int64_t serial;
};

/* A run of a command of server_dyn_res. It ends any earlier one for the resource. */
struct read_order {
    char *resource;
    char *command; /* NULL to run none */
    int64_t alarm, serial;
};

/* Whoever takes these owns them. */
struct effects {
    VEC(void *) resumable; /* links whose requests have what they waited for */
    VEC(struct delivery) deliveries;
    VEC(struct query *) queries;
    VEC(struct mail *) mails;
    VEC(struct fence) fences;
    VEC(struct read_order) read_orders;
    struct batch *batch; /* NULL if there is nothing to commit, or a commit is under way */
    int64_t wake_ms;     /* when to call server_set_time at the latest; 0 for never */
    bool start_hook_worker;
};

void mail_free(struct mail *mail);
