#include "server/store/outbox.h"

#include <utlist.h>

#include "common/base/intern.h"
#include "server/model/host.h"
#include "server/store/journal.h"

/* Holds frames for a peer, a query or a mail. */
struct parcel {
    int64_t sequence; /* of the batch that it waits for; 0 until that is known */
    struct peer *peer;
    struct delivery delivery;
    struct query *query;
    struct mail *mail;
    struct parcel *prev, *next;
};

struct peer *peer_create(enum peer_kind kind, const struct identity *identity, void *link)
{
    struct peer *peer = NEW(struct peer);
    peer->kind = kind;
    peer->link = link;
    if (identity)
        peer->identity = identity_copy(identity);
    return peer;
}

static void drop(struct outbox *outbox, struct parcel *parcel)
{
    DL_DELETE(outbox->parcels, parcel);
    buf_free(&parcel->delivery.frames);
    query_free(parcel->query);
    mail_free(parcel->mail);
    free(parcel);
}

void peer_destroy(struct server *server, struct peer *peer)
{
    for (struct parcel *parcel = server->outbox->parcels, *next; parcel && peer->parcels;
         parcel = next) {
        next = parcel->next;
        if (parcel->peer == peer) {
            peer->parcels--;
            drop(server->outbox, parcel);
        }
    }
    vec_each(talker, &server->outbox->talking)
        if (*talker == peer)
            *talker = NULL;
    identity_release(&peer->identity);
    writer_free(&peer->out);
    intern_release(peer->stream_host);
    writer_free(&peer->stream_header);
    free(peer);
}

bool peer_is_agent(const struct peer *peer)
{
    return peer->host != NULL;
}

struct writer *peer_writer(struct server *server, struct peer *peer)
{
    /* Nothing may follow a hang-up, whose delivery frees the connection. */
    if (!peer->talking && !peer->hanging_up)
        vec_push(&server->outbox->talking, peer);
    peer->talking = true;
    return &peer->out;
}

struct writer *peer_frame(struct server *server, struct peer *peer, const char *op)
{
    frame_begin(peer_writer(server, peer), op);
    return &peer->out;
}

void peer_hang_up(struct server *server, struct peer *peer)
{
    if (!peer->hanging_up)
        peer_writer(server, peer);
    peer->hanging_up = true;
}

static struct parcel *add_parcel(struct outbox *outbox)
{
    struct parcel *parcel = NEW(struct parcel);
    DL_APPEND(outbox->parcels, parcel);
    return parcel;
}

void outbox_query(struct server *server, struct query *query)
{
    add_parcel(server->outbox)->query = query;
}

void outbox_mail(struct server *server, struct mail *mail)
{
    add_parcel(server->outbox)->mail = mail;
}

static void seal(struct outbox *outbox, struct peer *peer, struct effects *effects)
{
    struct delivery delivery = {
        .link = peer->link, .frames = peer->out.buf, .hang_up = peer->hanging_up};
    peer->out = (struct writer){0};
    peer->talking = false;
    if (peer->kind == PEER_SCHEDULER || peer->kind == PEER_CHECKER ||
        peer->kind == PEER_HOOK_WORKER) {
        vec_push(&effects->deliveries, delivery);
        return;
    }
    struct parcel *parcel = add_parcel(outbox);
    parcel->peer = peer;
    peer->parcels++;
    parcel->delivery = delivery;
}

/* The agent is looked for only now, since it may have left while the reply waited. */
static void begin_stream(struct server *server, struct peer *peer, struct delivery *delivery)
{
    const struct host *host = host_find(server, peer->stream_host);
    delivery->hang_up = peer->hanging_up = true;
    if (!host || !host->agent || host->agent->hanging_up)
        return;
    put_end(&peer->stream_header);
    delivery->stream_link = host->agent->link;
    delivery->stream_header = peer->stream_header.buf;
    peer->stream_header = (struct writer){0};
}

static void unpack(struct server *server, struct parcel *parcel, struct effects *effects)
{
    if (parcel->query) {
        vec_push(&effects->queries, parcel->query);
    } else if (parcel->mail) {
        vec_push(&effects->mails, parcel->mail);
    } else {
        parcel->peer->parcels--;
        parcel->peer->awaits_reply = false;
        if (parcel->peer->stream_host && !parcel->peer->hanging_up)
            begin_stream(server, parcel->peer, &parcel->delivery);
        vec_push(&effects->deliveries, parcel->delivery);
    }
}

void outbox_release(struct server *server, struct effects *effects)
{
    struct outbox *outbox = server->outbox;
    vec_each(talker, &outbox->talking)
        if (*talker)
            seal(outbox, *talker, effects);
    outbox->talking.count = 0;

    struct parcel *parcel = outbox->parcels ? outbox->parcels->prev : NULL;
    for (; parcel && parcel->sequence == 0; parcel = parcel->prev)
        parcel->sequence = journal_covering_sequence(server->journal);
    while ((parcel = outbox->parcels) && parcel->sequence <= server->journal->committed) {
        unpack(server, parcel, effects);
        DL_DELETE(outbox->parcels, parcel);
        free(parcel);
    }
}

void outbox_free(struct outbox *outbox)
{
    while (outbox->parcels)
        drop(outbox, outbox->parcels);
    vec_free(&outbox->talking);
}
