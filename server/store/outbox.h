/* Commit, then speak: what the core wants said waits here until every change made before it is
 * durable. The server's children hear at once, since they end when it does. */
#pragma once

#include "db/rows.h"
#include "server/model/identity.h"
#include "server/model/server.h"
#include "server/store/effects.h"

struct peer {
    enum peer_kind kind;
    void *link;
    struct identity identity; /* interned */
    struct writer out;
    bool talking, hanging_up;
    size_t parcels; /* that wait for a commit */

    bool ready;              /* a child has started up */
    bool awaits_reply;       /* a client may not ask again yet */
    struct request *request; /* a client's, while it is parked */
    size_t unanswered;       /* calls, also those whose commands have gone */
    size_t load;             /* see peer_take_load */
    struct host *host;       /* an agent's */

    /* Where a client's connection leads once its reply has gone out. See server/agents/stream.h. */
    const char *stream_host;
    struct writer stream_header;
};

struct outbox {
    VEC(struct peer *) talking;
    struct parcel *parcels;
};

struct peer *peer_create(enum peer_kind kind, const struct identity *identity, void *link);

/* Also drops what was waiting to go to it. */
void peer_destroy(struct server *server, struct peer *peer);

/* The writer for whole frames to the peer. */
struct writer *peer_writer(struct server *server, struct peer *peer);

/* Begins a frame, which the caller ends. */
struct writer *peer_frame(struct server *server, struct peer *peer, const char *op);

/* Closes the connection once what was said has gone out. */
void peer_hang_up(struct server *server, struct peer *peer);

/* These take their argument. A query thus sees every change made before it. */
void outbox_query(struct server *server, struct query *query);
void outbox_mail(struct server *server, struct mail *mail);

void outbox_release(struct server *server, struct effects *effects);
void outbox_free(struct outbox *outbox);

/* Whether it is a host's agent at this moment. */
bool peer_is_agent(const struct peer *peer);
