#include "tests/simulation/network.h"

enum {
    LONGEST_STALL_MS = 15000
};

connection_list connections;

void mailbox_add(mailbox *box, struct bytes frames)
{
    struct error err;
    for (size_t at = 0; at < frames.size;) {
        size_t size = frame_body_size(frames.data + at);
        struct message *message = message_decode(frames.data + at + WIRE_HEADER_SIZE, size, &err);
        require(message, "a frame is malformed: %s", err.text);
        vec_push(box, message);
        at += WIRE_HEADER_SIZE + size;
    }
}

void mailbox_clear(mailbox *box)
{
    vec_each(message, box)
        message_free(*message);
    vec_free(box);
}

void mailbox_cut(mailbox *box)
{
    for (int64_t lost = roll((int64_t)box->count + 1); lost > 0; lost--)
        message_free(box->items[--box->count]);
}

struct message *mailbox_take(mailbox *box, const char *from, const char *to)
{
    if (box->count == 0)
        return NULL;
    struct message *message = box->items[0];
    vec_remove(box, 0);
    trace_message(from, to, message);
    return message;
}

struct connection *connection_open(enum caller caller, const char *name)
{
    static int opened;
    struct connection *connection = NEW(struct connection);
    snprintf(connection->name, sizeof connection->name, "%s#%d", name, ++opened);
    connection->caller = caller;
    vec_push(&connections, connection);
    return connection;
}

void connection_send(struct connection *connection, struct writer *out)
{
    if (connection && !connection->severed)
        mailbox_add(&connection->to_server, writer_bytes(out));
    writer_clear(out);
}

bool connection_is_over(const struct connection *connection)
{
    return connection->severed && connection->to_caller.count == 0;
}

void connection_break(struct connection *connection)
{
    connection->severed = true;
    mailbox_cut(&connection->to_server);
    mailbox_cut(&connection->to_caller);
}

static void leave(struct connection *connection, mailbox *unread)
{
    connection->severed = true;
    mailbox_clear(unread);
    if (!connection->server_left || !connection->caller_left)
        return;
    size_t index = 0;
    while (connections.items[index] != connection)
        index++;
    vec_remove(&connections, index);
    free(connection);
}

void connection_caller_leaves(struct connection **connection)
{
    if (!*connection)
        return;
    (*connection)->caller_left = true;
    leave(*connection, &(*connection)->to_caller);
    *connection = NULL;
}

void connection_server_leaves(struct connection *connection)
{
    connection->server_left = true;
    connection->peer = NULL;
    leave(connection, &connection->to_server);
}

void network_silence(const char *name)
{
    AUTO_FREE char *prefix = xasprintf("%s#", name);
    vec_each(connection, &connections)
        if (text_starts_with((*connection)->name, prefix))
            mailbox_clear(&(*connection)->to_server);
}

/* The scheduler has a socket pair, which only a crash ends. */
static struct connection *any_victim(void)
{
    struct connection *connection =
        connections.count ? connections.items[roll((int64_t)connections.count)] : NULL;
    return connection && connection->caller != CALLER_SCHEDULER ? connection : NULL;
}

bool network_break(void)
{
    struct connection *connection = any_victim();
    if (!connection || connection->severed)
        return false;
    trace("FAULT: %s breaks", connection->name);
    connection_break(connection);
    return true;
}

bool network_stall(void)
{
    struct connection *connection = any_victim();
    if (!connection)
        return false;
    trace("FAULT: %s stalls", connection->name);
    connection->stalled_until_ms = world.now_ms + roll(LONGEST_STALL_MS);
    return true;
}
