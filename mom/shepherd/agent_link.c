#include "mom/shepherd/agent_link.h"

#include <errno.h>
#include <unistd.h>

#include "common/base/io.h"
#include "common/base/log.h"
#include "common/net/channel.h"
#include "common/net/unix_socket.h"
#include "mom/descriptor.h"
#include "mom/layout.h"
#include "mom/record.h"

#define RECONNECT_SECONDS 0.1

/* An outcome that is acknowledged sooner never costs a wait for the disk. */
#define SYNC_AFTER_SECONDS 1.0

struct agent_link {
    struct ev_loop *loop;
    struct run_key key;
    int record;
    struct channel *channel; /* NULL while there is no agent */
    int socket;
    descriptors streams;
    void (*handle)(void *context, struct message *order);
    void *context;
    struct buf start, outcome;
    bool outcome_recorded, complained;
    ev_timer reconnect, sync;
};

static void send_frames(struct agent_link *link, const struct buf *frames)
{
    if (link->channel && frames->size)
        channel_send(link->channel, (struct bytes){frames->data, frames->size});
}

static void on_order(void *context, struct message *order)
{
    struct agent_link *link = context;
    if (link->handle && message_is_sound(order))
        link->handle(link->context, order);
    else
        message_free(order);
}

static void on_closed(void *context, UNUSED const struct error *err)
{
    struct agent_link *link = context;
    channel_close(link->channel);
    link->channel = NULL;
    if (link->outcome.size && record_is_removed(link->record))
        ev_break(link->loop, EVBREAK_ALL);
    else
        ev_timer_again(link->loop, &link->reconnect);
}

static ssize_t receive(void *state, void *bytes, size_t size)
{
    struct agent_link *link = state;
    return descriptor_receive(link->socket, bytes, size, &link->streams);
}

static ssize_t transmit(void *state, const void *bytes, size_t size)
{
    return write(((struct agent_link *)state)->socket, bytes, size);
}

static void drop_streams(void *state)
{
    struct agent_link *link = state;
    vec_each(stream, &link->streams)
        close_indirect(stream);
    vec_free(&link->streams);
}

static void use_socket(struct agent_link *link, int socket)
{
    static const struct channel_handlers handlers = {on_order, on_closed};
    static const struct transport with_descriptors = {receive, transmit, drop_streams};
    link->socket = socket;
    link->channel = channel_open(link->loop, socket, &handlers, link);
    channel_use_transport(link->channel, &with_descriptors, link);
}

int agent_link_take_stream(struct agent_link *link)
{
    if (link->streams.count == 0)
        return -1;
    int stream = link->streams.items[0];
    vec_remove(&link->streams, 0);
    return stream;
}

static void on_reconnect(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct agent_link *link = timer->data;
    int fd = unix_connect(RECORDS_FOLDER, AGENT_SOCKET);
    if (fd < 0)
        return;
    ev_timer_stop(loop, timer);
    use_socket(link, fd);
    CHANNEL_SAY(link->channel, shepherd_hello, {link->key});
    send_frames(link, &link->start);
    send_frames(link, &link->outcome);
}

static bool record_outcome(struct agent_link *link)
{
    if (!link->outcome_recorded)
        link->outcome_recorded =
            record_append(link->record, (struct bytes){link->outcome.data, link->outcome.size});
    return link->outcome_recorded;
}

/* While the disk is full, the outcome lives on in this process. */
static void on_sync(struct ev_loop *loop, ev_timer *timer, UNUSED int events)
{
    struct agent_link *link = timer->data;
    if (record_is_removed(link->record) || (record_outcome(link) && record_sync(link->record))) {
        ev_break(loop, EVBREAK_ALL);
    } else if (!link->complained) {
        log_line("run %s: cannot record its end, and keeps trying: %s",
                 run_key_name(link->key).text, strerror(errno));
        link->complained = true;
    }
}

struct agent_link *agent_link_open(struct ev_loop *loop, const struct assignment *assignment)
{
    struct agent_link *link = NEW(struct agent_link);
    *link = (struct agent_link){.loop = loop, .key = assignment->key, .record = assignment->record};
    use_socket(link, assignment->socket);
    ev_timer_init(&link->reconnect, on_reconnect, 0, RECONNECT_SECONDS);
    ev_timer_init(&link->sync, on_sync, 0, SYNC_AFTER_SECONDS);
    link->reconnect.data = link->sync.data = link;
    return link;
}

void agent_link_close(struct agent_link *link)
{
    ev_timer_stop(link->loop, &link->reconnect);
    ev_timer_stop(link->loop, &link->sync);
    channel_close(link->channel);
    close(link->record);
    buf_free(&link->start);
    buf_free(&link->outcome);
    free(link);
}

void agent_link_on_order(struct agent_link *link,
                         void (*handle)(void *context, struct message *order), void *context)
{
    link->handle = handle;
    link->context = context;
}

void agent_link_send(struct agent_link *link, const struct writer *frames)
{
    send_frames(link, &frames->buf);
}

bool agent_link_record(struct agent_link *link, const struct writer *frames)
{
    return record_append(link->record, writer_bytes(frames));
}

void agent_link_report_start(struct agent_link *link, const struct writer *frame)
{
    buf_add(&link->start, frame->buf.data, frame->buf.size);
    agent_link_record(link, frame);
    send_frames(link, &link->start);
}

void agent_link_report_outcome(struct agent_link *link, const struct writer *frame)
{
    buf_add(&link->outcome, frame->buf.data, frame->buf.size);
    record_outcome(link);
    send_frames(link, &link->outcome);
    ev_timer_again(link->loop, &link->sync);
}
